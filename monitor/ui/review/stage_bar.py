"""The stages' buttons, which carry the model's probabilities, and the ways to move on."""

from functools import partial

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.sleep.doubt import SHARES
from monitor.sleep.stages import STAGES, UNKNOWN, stage_name
from monitor.ui.kit.menu_button import Choice, MenuButton
from monitor.ui.kit.paint import LEFT, RIGHT, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import ElidedLabel, mouse_button, plain_tip, row, set_role
from monitor.ui.review.commands import STAGE_KEYS
from monitor.ui.review.staging import Staging


class StageButton(QtWidgets.QAbstractButton):
    """A stage's key, name and probability. It is filled if the scorer gave that stage."""

    def __init__(self, staging: Staging, code: int, theme: Theme) -> None:
        super().__init__()
        self._staging, self._code, self.theme = staging, code, theme
        self.setText(STAGES[code])
        self.setToolTip(
            plain_tip(f"Score {STAGES[code]} ({STAGE_KEYS[code].replace(' ', ' or ')})")
        )
        self.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(94, 34)
        self.setMaximumSize(112, 34)
        self.clicked.connect(lambda *_: staging.score(code))

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        staging, theme, box = self._staging, self.theme, QtCore.QRectF(self.rect())
        shade, is_own = theme.stages[self._code], staging.own[staging.epoch] == self._code
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.setPen(colour(theme.text if is_own else theme.grid))
            painter.setBrush(colour(shade, 0.4) if is_own else colour(theme.raised))
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            line, bar = box.adjusted(8, 0, -8, -6), box.adjusted(8, box.height() - 9, -8, -5)
            painter.setFont(small_font(0.85))
            write(painter, line, STAGE_KEYS[self._code][0], theme.muted, LEFT)
            if (probabilities := staging.probabilities) is not None:
                share, is_best = (
                    probabilities[self._code],
                    staging.model[staging.epoch] == self._code,
                )
                painter.setFont(small_font(0.9, bold=bool(is_best)))
                write(painter, line, f"{share:.0%}", theme.text if is_best else theme.muted, RIGHT)
                painter.fillRect(bar, colour(theme.grid))
                bar.setWidth(bar.width() * share)
                painter.fillRect(bar, colour(shade))
            painter.setFont(small_font(1.05, bold=True))
            write(painter, line.adjusted(16, 0, 0, 0), self.text(), theme.text, LEFT)


class StageBar(QtWidgets.QWidget):
    """Blind, it has only the stages."""

    def __init__(self, staging: Staging, theme: Theme) -> None:
        super().__init__()
        self._staging = staging
        self.stages = [StageButton(staging, code, theme) for code in range(len(STAGES))]
        self.accept = mouse_button("", staging.accept, "Give the model's stage as your own")
        self.accept.setMinimumWidth(self.fontMetrics().horizontalAdvance("Accept REM (Enter)") + 28)
        self.doubted = mouse_button("", partial(staging.next_doubted, 1), "Go to the next")
        self.share = MenuButton(self._shares, "How much of the night to check")
        self.disputed = mouse_button("", partial(staging.next_disputed, 1), "Go to the next")
        self.other = ElidedLabel(role="muted")
        self.other.setAlignment(RIGHT)
        after = (self.accept, self.doubted, self.share, (self.other, 1), self.disputed)
        row(self, *((stage, 4) for stage in self.stages), *after, spacing=6)
        staging.changed.connect(self._follow)
        self._follow()

    def _shares(self) -> list[Choice]:
        def choose(share: float) -> None:
            self._staging.share = share
            self._staging.update()

        return [Choice(f"The most doubted {share:.0%}", partial(choose, share)) for share in SHARES]

    def _follow(self) -> None:
        staging, epoch = self._staging, self._staging.epoch
        model, comparing = staging.model[epoch], bool(staging.other) and not staging.blind
        self.accept.setText(f"Accept {stage_name(model)} (Enter)")
        self.accept.setEnabled(bool(model != UNKNOWN))
        self.doubted.setText(f"{staging.doubted.sum()} doubted (D)")
        self.share.say(f"{staging.share:.0%}")
        for control in (self.accept, self.doubted, self.share):
            control.setVisible(not staging.blind)
        self.disputed.setVisible(comparing)
        text = f"{staging.given.sum()} scored"
        if comparing and staging.other:
            self.disputed.setText(f"{staging.disputed.sum()} differing (C)")
            text = f"{staging.other.name}: {stage_name(staging.theirs[epoch])}"
        self.other.setText(text)
        set_role(self.other, "danger" if staging.disputed[epoch] else "muted")
        for stage in self.stages:
            stage.update()

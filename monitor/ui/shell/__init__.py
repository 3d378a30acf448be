"""The main window: its menus, alarms and dialogs, and opening and ending a night."""

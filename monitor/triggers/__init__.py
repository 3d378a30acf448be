"""When cueing is allowed: rules, episodes and interlocks."""

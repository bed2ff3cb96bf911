"""The one figure that each command draws."""

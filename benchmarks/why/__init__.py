"""How much of a history's active decision records `why` delivers, beside `git log`."""

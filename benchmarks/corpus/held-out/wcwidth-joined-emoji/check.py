from wcwidth import wcswidth

width = wcswidth("\U0001f469\u200d\U0001f4bb")
assert width == 4, width

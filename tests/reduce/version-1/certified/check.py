import calc

calc.mean([])

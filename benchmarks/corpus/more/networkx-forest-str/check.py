import networkx as nx

drawing = nx.forest_str(nx.path_graph(2, nx.DiGraph), ascii_only=True)
assert drawing == "+-- 0\n    L-> 1", drawing

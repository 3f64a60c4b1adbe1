import mistune

markdown = mistune.create_markdown(renderer=None)
[paragraph] = markdown("[next](/list?page=2&size=10)")
url = paragraph["children"][0]["attrs"]["url"]
assert url == "/list?page=2&amp;size=10", url

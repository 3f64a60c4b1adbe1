import jwt

token = jwt.encode({"sub": 42}, "example", algorithm="HS256")
assert jwt.decode(token, "example", algorithms=["HS256"]) == {"sub": 42}

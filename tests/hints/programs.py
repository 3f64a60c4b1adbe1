"""Small diffs, each with the links that it has and the reverts that surely do not build."""

from dataclasses import dataclass

COMMANDS = {
    ".go": "go build -o /dev/null *.go",
    ".rs": "rustc --crate-type lib --emit metadata lib.rs",
    ".c": "cc -Werror=implicit-function-declaration *.c",
    ".cpp": "c++ *.cpp",
    ".java": "javac -J-XX:TieredStopAtLevel=1 *.java",
}


@dataclass(frozen=True)
class Program:
    files: dict
    links: str
    ill_formed: str = ""

    @property
    def command(self):
        return next(
            c for suffix, c in COMMANDS.items() if any(p.endswith(suffix) for p in self.files)
        )


PROGRAMS = {
    "go import": Program(
        {
            "a.go": """
                package a
                +a import "strings"
                func F(s string) string {
                -b     return s
                +b     return strings.ToUpper(s)
                }
                """
        },
        links="ab ba",
        ill_formed="a b",
    ),
    "go import with two readers": Program(
        {
            "a.go": """
                package a
                import "strings"
                func F(s string) string {
                -a     return strings.ToLower(s)
                +a     return s
                }
                func G(s string) string {
                -b     return s + s
                +b     return strings.ToUpper(s)
                }
                """
        },
        links="ba",
        ill_formed="b",
    ),
    "go variable": Program(
        {
            "a.go": """
                package a
                func F(n int) int {
                +a     twice := 2 * n
                    // This ends like a qualifier.
                -b     n++
                +b     twice, n = 0, twice
                    return n
                }
                """
        },
        links="ab ba",
        ill_formed="a b",
    ),
    "go function that moves to another file": Program(
        {
            "a.go": "package a\n-a func f() {}\nfunc G() { f() }\n",
            "b.go": "package a\n+b func f() {}\n",
        },
        links="ab ba",
        ill_formed="b",
    ),
    "go field that another type has too": Program(
        {
            "a.go": """
                package a
                type Old struct{ size int }
                type New struct {
                +a     size int
                }
                +b func (n *New) Size() int { return n.size }
                var _ = 0
                +c func (o *Old) Size() int { return o.size }
                """
        },
        links="ab",
    ),
    "rust trait": Program(
        {
            "lib.rs": """
                pub trait Shape {
                +a     fn sides(&self) -> u8;
                }
                impl Shape for u8 {
                +b     fn sides(&self) -> u8 { 1 }
                }
                +c impl Shape for u16 { fn sides(&self) -> u8 { 2 } }
                """
        },
        links="ab ac ba",
        ill_formed="a b ab ac bc",
    ),
    "rust field": Program(
        {
            "lib.rs": """
                pub struct P {
                +a     pub y: u8,
                }
                pub fn make() -> P {
                    P {
                +b         y: 0,
                    }
                }
                """
        },
        links="ab ba",
    ),
    "rust code that is not built": Program(
        {
            "lib.rs": """
                +a pub fn helper() {}
                #[cfg(any())]
                pub fn f() {
                +b     helper();
                }
                """
        },
        links="ab",
    ),
    "c prototype": Program(
        {
            "a.h": "-a int f(void);\n+a int f(int n);\n",
            "a.c": '#include "a.h"\n-b int f(void)\n+b int f(int count)\n{ return 0; }\n',
            "main.c": '#include "a.h"\nint main(void) {\n-c return f();\n+c return f(1);\n}\n',
        },
        links="ab ac ba bc ca cb",
        ill_formed="b c ab ac",
    ),
    "c library header": Program(
        {
            "main.c": """
                +a #include <string.h>
                int main(int n, char **words) {
                -b     return n;
                +b     return strlen(words[0]);
                }
                """
        },
        links="ab",
    ),
    "c braces": Program(
        {
            "main.c": """
                int main(int n, char **words) {
                +a     if (n) {
                    n++;
                +b     words[0] = "}";
                    n--;
                +c     }
                    return n;
                }
                """
        },
        links="ac ca",
        ill_formed="a c ab bc",
    ),
    "c variable whose scope is closed by another hunk": Program(
        {
            "main.c": """
                int main(int n, char **words) {
                -a     while (n) { int digit = 0;
                +a     for (; n;) { long digit = 0;
                        n--;
                -b     }
                +b     n += 0;
                        n--;
                +c     n = digit; }
                    return n;
                }
                """
        },
        links="bc cb",
        ill_formed="b c ab ac",
    ),
    "c++ method": Program(
        {
            "a.h": """
                #define API
                class API A {
                public:
                +a     int size(int spare = 0) const;
                };
                class B { int size(int spare) const { return spare; } };
                """,
            "a.cpp": '#include "a.h"\n+b int A::size(int n) const { return n; }\nint main() {}\n',
        },
        links="ab ba",
        ill_formed="a",
    ),
    "c++ override": Program(
        {
            "a.cpp": """
                struct Pool {
                -a     virtual int size() const = 0;
                +a     virtual long size() const = 0;
                };
                struct Fixed : Pool {
                -b     int size() const override { return 1; }
                +b     long size() const override { return 1; }
                };
                int main() { Fixed pool; }
                """
        },
        links="ab ba",
        ill_formed="a b",
    ),
    "c++ template": Program(
        {
            "a.cpp": """
                -a template <int N>
                +a template <long N>
                struct Pool {};
                -b template <int N>
                +b template <long N>
                void fill(Pool<N> &pool) {}
                int main() { Pool<1> pool; fill(pool); }
                """
        },
        links="ab ba",
    ),
    "java interface": Program(
        {
            "Shape.java": "interface Shape {\n+a int sides();\n}\n",
            "Square.java": """
                class Square implements Shape {
                +b     @Override public int sides() { return 4; }
                }
                """,
        },
        links="ab ba",
        ill_formed="a b",
    ),
    "java overload": Program(
        {
            "A.java": """
                class A {
                    A(Integer number, int limit) {}
                +a     A(String text, int limit) {}
                    static void f(String name, Integer count) {
                +b         new A(name, 1);
                        System.gc();
                +c         new A(count, 1);
                    }
                }
                """
        },
        links="ab",
    ),
    "java method that moves and changes its result": Program(
        {
            "A.java": """
                class A {
                +a     long size(int n) { return n; }
                    int first;
                    int second;
                -b     int size(int n) { return n; }
                }
                """
        },
        links="ab ba",
        ill_formed="b",
    ),
    "java method that a library has too": Program(
        {
            "A.java": """
                class A {
                +a     boolean isEmpty() { return true; }
                    boolean f(String text) { return text.isEmpty(); }
                +b     boolean g(String text) { return !text.isEmpty(); }
                }
                """
        },
        links="",
    ),
}

import pytest
from ecosystems.one_probe import probe
from support import needs

from git_diffbisect.failure import Comparison, Likeness, Place

pytestmark = [needs("cmake", "make", "g++"), pytest.mark.slow]


def failure(repo, command):
    run = probe(repo, command)
    return run.reader.read(run.output, run.exit_code)


@pytest.mark.parametrize("recipe", ["./main $(HOW)", "cd . && ./main $(HOW) && echo done"])
def test_under_make_each_way_to_die_is_another_failure(repo, recipe):
    main = """#include <cassert>
    #include <csignal>
    #include <stdexcept>
    int main(int, char **words) {
        char how = *words[1];
        assert(how != 'a');
        if (how == 't') throw std::range_error("refused");
        return how == 's' ? raise(SIGSEGV) : how == 'f' ? raise(SIGFPE) : 1;
    }"""
    repo.write({"main.cc": main, "Makefile": f"test: main\n\t{recipe}\n"})
    failures = [failure(repo, f"make HOW={how}") for how in "atsfe"]
    said = [
        "assertion failed",
        "std::range_error: refused",
        "Segmentation fault",
        "Floating",
        "exit",
    ]
    assert all(words in seen.summary for words, seen in zip(said, failures, strict=True))
    for one in failures:
        for other in failures:
            assert (Comparison(())(one, other) is Likeness.SAME) == (one is other)


def test_a_sanitizer_gives_the_place(repo):
    repo.write({"main.cc": "int main() {\n int *p = new int;\n delete p;\n return *p;\n}\n"})
    seen = failure(repo, "g++ -g -fsanitize=address main.cc && ./a.out")
    assert seen.summary == "main.cc:4: AddressSanitizer: heap-use-after-free"


def test_an_error_of_cmake_is_broken_code(repo):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_executable(p src/gone.cc)\n"
    repo.write({"CMakeLists.txt": lists})
    seen = failure(repo, "cmake -B b")
    assert (seen.broken, seen.names[0]) == (True, "src/gone.cc")
    assert seen.places == (Place("CMakeLists.txt", 3),)

"""Marks in Rust. Its own coverage would rebuild every crate, and rustup installs no reader."""

from git_diffbisect.ecosystems.coverage import MARKS_VARIABLE
from git_diffbisect.ecosystems.marks import Mark, Marker
from git_diffbisect.ecosystems.rust.syntax import LANGUAGES

_QUERY = """
(function_item) @function
(function_item body: (block ["{" (inner_attribute_item)] @after))
(if_expression consequence: (block "{" @after))
(else_clause (block "{" @after))
(match_arm value: (block "{" @after))
(function_item (function_modifiers "const")) @unmarked
[(const_item) (static_item) (const_block) (enum_item) (array_type) (type_arguments)] @unmarked
(array_expression length: (_) @unmarked)
"""

# It is safe code that names nothing in scope, and brings its own `std` for a `no_std` crate. The
# flag is set first, since the marked function may be the allocator that the rest calls.
_STATEMENT = """
#[cfg(any(unix, windows))] {{
    extern crate std as diffbisect;
    static SEEN: {atomic}::AtomicBool = {atomic}::AtomicBool::new(false);
    if !SEEN.load({atomic}::Ordering::Relaxed) {{
        SEEN.store(true, {atomic}::Ordering::Relaxed);
        let _ = diffbisect::env::var_os("{variable}").map(|mut diffbisect_path| {{
            diffbisect_path.push("/{name}");
            diffbisect::fs::create_dir(diffbisect_path).is_ok()
        }});
    }}
}};
"""


def _statement(mark: Mark) -> str:
    atomic = "diffbisect::sync::atomic"  # in the 2015 edition, `use` could not name it
    text = _STATEMENT.format(name=mark.name, variable=MARKS_VARIABLE, atomic=atomic)
    return " ".join(text.split())


MARKERS = (Marker(LANGUAGES[0], _QUERY, _statement),)

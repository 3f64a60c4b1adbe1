"""Decision records: trailers such as `Ruled-out:` in commit messages and notes.

`survey` gathers what is known of some paths. It asks `lineage` which commits changed each path,
and `index` which records those commits declare, in the format that `syntax` parses. `section`
then words the facts of one path, and `budget` cuts that text to size.
"""

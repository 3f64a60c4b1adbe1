/* Goes at the top of every marked file, and must be free of warnings in C89 and in C++.
   It includes no header, since the file may yet define macros that choose a header's features. */
#ifndef DIFFBISECT_MARK
#if defined __GNUC__ && (defined __linux__ || defined __APPLE__) && !defined __ASSEMBLER__

#ifdef __APPLE__
#define DIFFBISECT_LIBC(name) __asm__("_" name)
#define DIFFBISECT_ERRNO "__error"
#else
#define DIFFBISECT_LIBC(name) __asm__(name)
#define DIFFBISECT_ERRNO "__errno_location"
#endif

/* Not static, which an inline function could not use, and not among a library's exports. */
#define DIFFBISECT_SHARED __attribute__((__weak__, __visibility__("hidden")))

#ifdef __cplusplus
extern "C" {
#endif
extern char *diffbisect_getenv(const char *) DIFFBISECT_LIBC("getenv");
extern int diffbisect_mkdir(const char *, unsigned) DIFFBISECT_LIBC("mkdir");
extern int *diffbisect_errno(void) DIFFBISECT_LIBC(DIFFBISECT_ERRNO);

/* It neither allocates nor locks, so a signal handler or an allocator may call it. */
DIFFBISECT_SHARED int diffbisect_record(char *, const char *);
DIFFBISECT_SHARED int diffbisect_record(char *diffbisect_seen, const char *diffbisect_name) {
    char diffbisect_path[512];
    char *diffbisect_end = diffbisect_path;
    const char *diffbisect_folder = diffbisect_getenv("DIFFBISECT_MARKS");
    int diffbisect_error = *diffbisect_errno();
    if (!diffbisect_folder) return 0;
    while (*diffbisect_folder && diffbisect_end < diffbisect_path + 448)
        *diffbisect_end++ = *diffbisect_folder++;
    if (*diffbisect_folder) return 0;
    *diffbisect_end++ = '/';
    while ((*diffbisect_end++ = *diffbisect_name++) != '\0') {}
    diffbisect_mkdir(diffbisect_path, 0777);
    __atomic_store_n(diffbisect_seen, 1, __ATOMIC_RELAXED);
    *diffbisect_errno() = diffbisect_error;
    return 0;
}
#ifdef __cplusplus
}
#endif

#define DIFFBISECT_FLAGS(flags, count) \
    extern DIFFBISECT_SHARED char flags[count]; \
    DIFFBISECT_SHARED char flags[count];
#define DIFFBISECT_ONCE(flag, name) \
    (__atomic_load_n(&flag, __ATOMIC_RELAXED) ? 0 : diffbisect_record(&flag, name))

/* C89 allows no statement before a declaration, and C++ no jump past a declaration. */
#ifdef __cplusplus
#define DIFFBISECT_MARK(flag, name) static_cast<void>(DIFFBISECT_ONCE(flag, #name));
#else
#define DIFFBISECT_MARK(flag, name) int name __attribute__((__unused__)) = DIFFBISECT_ONCE(flag, #name);
#endif

#else
#define DIFFBISECT_FLAGS(flags, count)
#define DIFFBISECT_MARK(flag, name)
#endif
#endif

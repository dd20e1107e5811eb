// The C interface of gfxasm: an assembler and disassembler for AMD GPU code.
//
// Ownership: arguments are only read, and only during the call. A function that returns a `gfxasm_result` pointer
// never returns NULL, and the caller frees it with `gfxasm_result_free`. What is read from a result lives as long
// as the result. Strings are UTF-8 and end in a zero; a pointer to bytes may be NULL if their size is 0.
//
// Threads: there is no global state. Any function may be called from any thread at any time, and a result may be
// read by several threads. No panic leaves the library: one becomes `GFXASM_INTERNAL_ERROR`.

#ifndef GFXASM_H
#define GFXASM_H

// Generated from the Rust source by cbindgen.

#include <stddef.h>
#include <stdint.h>

// Flag: wave32, where the source or the code does not say.
#define GFXASM_WAVE32 1u

// Flag: wave64, where the source or the code does not say.
#define GFXASM_WAVE64 2u

// Flag for `gfxasm_assemble`: make a relocatable object, not a loadable one.
#define GFXASM_RELOCATABLE 4u

// Flag for `gfxasm_assemble`: make bare instruction bytes.
#define GFXASM_RAW 8u

// Flag for `gfxasm_assemble`: put the listing in the section `.AMDGPU.disasm`.
#define GFXASM_EMBED_LISTING 16u

// Flag for `gfxasm_assemble`: write line tables for the source.
#define GFXASM_DEBUG_INFO 32u

// Flag for `gfxasm_assemble`: let `.include` and `.incbin` read files.
#define GFXASM_FILE_ACCESS 64u

// Room for the text of any instruction.
#define GFXASM_TEXT_SIZE 1024

// Status: the call worked.
#define GFXASM_OK 0

// Status: the source or the code is wrong.
#define GFXASM_INVALID_INPUT 1

// Status: a pointer, a target ID or a flag is wrong.
#define GFXASM_INVALID_ARGUMENT 2

// Status: a fault in gfxasm.
#define GFXASM_INTERNAL_ERROR 3

// The outcome of a call: a status, and data or messages.
typedef struct gfxasm_result gfxasm_result;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as `0.1.0`. The string is static.
const char *gfxasm_version(void);

// Assembles `size` bytes of source into a loadable code object. `target` is an ID such as `gfx90a:xnack-`, or NULL if
// the source states its own.
gfxasm_result *gfxasm_assemble(const char *source, size_t size, const char *target, uint32_t flags);

// Decodes the instruction at the start of `code`. Stores its size in `*length` and its text in `text`, cut to
// `capacity` bytes with the zero; either may be NULL. For bytes that are no instruction it returns
// `GFXASM_INVALID_INPUT`, with a data directive for text and the length to skip.
int gfxasm_disassemble_instruction(const void *code,
                                   size_t size,
                                   const char *target,
                                   uint32_t flags,
                                   size_t *length,
                                   char *text,
                                   size_t capacity);

// Source for bare instruction bytes, with labels for branch targets.
gfxasm_result *gfxasm_disassemble_buffer(const void *code, size_t size, const char *target, uint32_t flags);

// Source for a code object: for all of it if `kernel` is NULL, or else for the kernels whose names, mangled or
// demangled, match that glob.
gfxasm_result *gfxasm_disassemble_object(const void *object, size_t size, const char *kernel);

// The listing that a driver hands to applications: the one in `.AMDGPU.disasm`, or the same made from the code.
gfxasm_result *gfxasm_listing(const void *object, size_t size);

// The target ID of a code object.
gfxasm_result *gfxasm_target_of(const void *object, size_t size);

// A target ID in its one standard spelling, so that `strcmp` can compare two. It may have a triple in front.
gfxasm_result *gfxasm_target_parse(const char *target);

// The target ID of code linked from both. It is an error if they conflict.
gfxasm_result *gfxasm_target_merge(const char *one, const char *other);

// 1 if code for `target` runs on `device`, and 0 if not or if either is no target ID.
int gfxasm_target_runs_on(const char *target, const char *device);

// `GFXASM_OK` or another status.
int gfxasm_result_status(const gfxasm_result *result);

// The code or text, followed by a zero. It is empty after an error.
const char *gfxasm_result_data(const gfxasm_result *result);

// The size of the data, without that zero.
size_t gfxasm_result_size(const gfxasm_result *result);

// All errors and warnings, as the command prints them. It is empty if there are none.
const char *gfxasm_result_messages(const gfxasm_result *result);

// The file of the first error in a source: `<source>` or an included file. Otherwise it is empty.
const char *gfxasm_result_file(const gfxasm_result *result);

// The line of that error, from 1, or 0.
uint32_t gfxasm_result_line(const gfxasm_result *result);

// The column of that error in bytes, from 1, or 0.
uint32_t gfxasm_result_column(const gfxasm_result *result);

// Frees a result. NULL is allowed.
void gfxasm_result_free(gfxasm_result *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GFXASM_H */

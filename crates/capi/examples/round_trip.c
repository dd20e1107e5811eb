// Assembles a kernel in memory, and looks at it in each of the ways that the library has.
//
//   cc round_trip.c $(pkg-config --cflags --libs gfxasm)

#include <gfxasm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char CODE[] = "v_mov_b32 v1, 0x1234\n"
                           "s_endpgm\n";

static const char KERNEL[] = ".globl fill\n"
                             ".p2align 8\n"
                             ".type fill, @function\n"
                             "fill:\n"
                             "  v_mov_b32 v1, 0x1234\n"
                             "  s_endpgm\n"
                             ".rodata\n"
                             ".p2align 6\n"
                             ".amdhsa_kernel fill\n"
                             "  .amdhsa_next_free_vgpr 2\n"
                             "  .amdhsa_next_free_sgpr 0\n"
                             ".end_amdhsa_kernel\n";

static void require(int holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
  }
}

static gfxasm_result *checked(gfxasm_result *result) {
  require(gfxasm_result_status(result) == GFXASM_OK, gfxasm_result_messages(result));
  return result;
}

static void show(const char *title, gfxasm_result *text) {
  printf("== %s\n%s\n", title, gfxasm_result_data(checked(text)));
  gfxasm_result_free(text);
}

static void code_object(void) {
  gfxasm_result *object = checked(gfxasm_assemble(KERNEL, strlen(KERNEL), "gfx11-generic", 0));
  const char *bytes = gfxasm_result_data(object);
  size_t size = gfxasm_result_size(object);

  gfxasm_result *target = checked(gfxasm_target_of(bytes, size));
  require(gfxasm_target_runs_on(gfxasm_result_data(target), "gfx1101"), "it should run on gfx1101");
  require(!gfxasm_target_runs_on(gfxasm_result_data(target), "gfx942"), "it should not run on gfx942");
  show("target", target);
  show("listing", gfxasm_listing(bytes, size));
  show("kernel", gfxasm_disassemble_object(bytes, size, "fill"));

  gfxasm_result *source = checked(gfxasm_disassemble_object(bytes, size, NULL));
  gfxasm_result *again = checked(gfxasm_assemble(gfxasm_result_data(source), gfxasm_result_size(source), NULL, 0));
  require(gfxasm_result_size(again) == size && !memcmp(gfxasm_result_data(again), bytes, size), "it came back changed");
  gfxasm_result_free(again);
  gfxasm_result_free(source);
  gfxasm_result_free(object);
}

static void bare_instructions(void) {
  gfxasm_result *code = checked(gfxasm_assemble(CODE, strlen(CODE), "gfx1100", GFXASM_RAW));
  const char *bytes = gfxasm_result_data(code);
  size_t size = gfxasm_result_size(code);
  show("buffer", gfxasm_disassemble_buffer(bytes, size, "gfx1100", 0));

  puts("== one at a time");
  for (size_t at = 0, length = 0; at < size; at += length) {
    char text[GFXASM_TEXT_SIZE];
    int status = gfxasm_disassemble_instruction(bytes + at, size - at, "gfx1100", 0, &length, text, sizeof text);
    require(status == GFXASM_OK, "not an instruction");
    printf("%zu bytes: %s\n", length, text);
  }
  gfxasm_result_free(code);
}

static void mistake(void) {
  const char *source = "s_nop 0\nv_mov_b23 v0, 0\n";
  gfxasm_result *result = gfxasm_assemble(source, strlen(source), "gfx1100", 0);
  require(gfxasm_result_status(result) == GFXASM_INVALID_INPUT && gfxasm_result_line(result) == 2, "no error");
  printf("== an error\n%s\n", gfxasm_result_messages(result));
  gfxasm_result_free(result);
}

int main(void) {
  printf("gfxasm %s\n", gfxasm_version());
  code_object();
  bare_instructions();
  mistake();
  return 0;
}

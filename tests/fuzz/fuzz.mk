# Builds build/fuzz/fuzz, from the project's root. Only the parsers are instrumented; the rest comes
# from the ordinary library.

sources = $(wildcard tests/fuzz/*.c types/*.c engine/write/copy/*.c server/protocol/*.c) \
	admin/checkpoint/manifest.c admin/checkpoint/record.c base/arena.c base/codec.c base/error.c \
	net/frame.c packet/dossier.c packet/packet.c packet/repository.c packet/rows.c \
	storage/log_batch.c storage/segment/chunk.c storage/segment/packing.c \
	storage/state/manifest.c storage/table_def.c tests/support/samples.c
objects = $(sources:%.c=build/fuzz/objects/%.o)
flags = -g1 -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
libraries = $(shell sed -nE 's/^(DEPS_|LUA_)?LIBS = //p' build/Makefile)

build/fuzz/fuzz: $(objects) build/libomega.a
	clang $(flags) -o $@ $^ $(libraries) -lm

build/fuzz/objects/%.o: %.c
	mkdir -p $(@D)
	clang $(flags) -std=gnu11 -I. -D_GNU_SOURCE -MMD -MP -c -o $@ $<

-include $(objects:.o=.d)

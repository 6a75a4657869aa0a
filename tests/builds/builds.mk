# make test-compilers   the pinned model under gcc and clang, as C and C++, with each switch
# make test-platforms   the same on i386, aarch64, s390x, Windows and WebAssembly

.PHONY: test-compilers test-platforms
test-compilers test-platforms: test-%: gbt.h
	@sh tests/run.sh tests/builds/$*.sh

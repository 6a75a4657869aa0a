# make test-packages   install this build in a scratch folder, and use it as others would
# make test-install    that, and the header alone, the archive, a clone and FetchContent

.PHONY: test-packages test-install
test-packages test-install: $(SHIPPED) $(INSTALLED)
	@MAKE='$(MAKE_COMMAND)' GPU='$(GPU)' MPI='$(MPI)' $(RUN_TESTS) \
		tests/install/packages.sh $(if $(filter test-install,$@),tests/install/sources.sh)

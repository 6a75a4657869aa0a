# make bench                  time training against XGBoost and LightGBM, which PYTHON must have
# make bench-predict          time prediction and SHAP against them and oneDAL; `bench` ends with it
# make bench-scaling          tenfold rows and columns; few and many threads, also beside a busy process
# make bench-floor            the least time that summing a row into a histogram takes here
# make bench-read             time reading CSV against pandas
# make bench-read-scaling     read ten times the rows, columns and categories; `bench-read` ends with it
# make bench-objectives       time every objective against XGBoost
# make bench-loss             compare held-out loss with XGBoost's over many tables
# make bench-external-memory  time 10M x 200 with its bins in memory and on disk
# make MPI=1 bench-ranks      time one rank against two; BENCH='1 2 4 8' for more
# make GPU=nvidia bench-gpu   the same on the GPU, against XGBoost
# make GPU=nvidia bench-gpu-paging   time a round on the GPU whole, as a rank and paged
# make GPU=nvidia bench-kit   put all that a host with no compiler needs in $(BUILD)/bench-kit
#
# BENCH='tall wide --peers xgboost --threads 2 --turns 1' chooses; BENCH=--help lists the choices.
# pack_gpu_peers.py packs the peers for a GPU host with no network.

.PHONY: bench bench-predict bench-read bench-objectives bench-external-memory bench-ranks bench-gpu bench-kit
.PHONY: bench-scaling bench-floor bench-loss bench-gpu-paging
bench: shared
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/train.py $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-predict)

$(BUILD)/shared/callers.so: tests/bench/callers.c $(HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -shared $< -o $@

bench-predict: shared $(BUILD)/shared/callers.so
	@$(PYTHON_ENVIRONMENT) OMP_WAIT_POLICY=passive $(PYTHON) tests/bench/predict.py $(BENCH)

bench-scaling: shared
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/train_scaling.py $(BENCH)

# What is timed is optimised as the library is.
$(BUILD)/tests/bench/%.o: TEST_CFLAGS =

$(BUILD)/tests/bench/floor: %: %.o
	$(LINK) $^ $(LDLIBS) -o $@

bench-floor: $(BUILD)/tests/bench/floor
	@$<

bench-read: shared
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/read.py $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-read-scaling)

.PHONY: bench-read-scaling
bench-read-scaling: shared
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/scaling.py $(BENCH)

bench-objectives: shared
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/objectives.py $(BENCH)

bench-loss: shared
	@$(PYTHON_ENVIRONMENT) OMP_NUM_THREADS=1 $(PYTHON) tests/bench/loss_gap.py $(or $(BENCH),tiny small)

$(BUILD)/tests/bench/external_memory: %: %.o $(LIBRARY) $(GPU_OBJECTS)
	$(LINK) $^ $(LDLIBS) -o $@

bench-external-memory: $(BUILD)/tests/bench/external_memory
	@for megabytes in 0 900; do $< 10000000 200 10 $$megabytes; done

bench-ranks: $(BUILD)/gbt
	$(if $(MPI),,$(error this needs MPI=1))
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/ranks.py $(BENCH)

bench-gpu: shared
	$(if $(GPU),,$(error name the kind of card: make GPU=amd bench-gpu, or GPU=nvidia))
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/train.py --gpu $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-predict BENCH=--gpu)

bench-gpu-paging: shared
	$(if $(GPU),,$(error name the kind of card: GPU=amd or GPU=nvidia))
	@$(PYTHON_ENVIRONMENT) $(PYTHON) tests/bench/gpu_paging.py $(BENCH)

# There: BUILD=bench-kit python3 bench-kit/train.py --gpu
bench-kit: shared $(BUILD)/shared/callers.so
	mkdir -p $(BUILD)/bench-kit/shared
	cp $(SHARED) $(BUILD)/shared/callers.so $(BUILD)/bench-kit/shared
	cp tests/bench/*.py $(filter-out tests/oracle/test_%,$(wildcard tests/oracle/*.py)) \
		$(BUILD)/bench-kit

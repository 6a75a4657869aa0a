# The program writes the same model file on either device, for the penguins and for each of the
# real datasets that the folder $DATA holds.
. tests/support/check.sh

# same_model TRAINING_FILE ARGUMENT...
same_model() {
    for device in cpu gpu; do
        "$BUILD/gbt" train "$@" device=$device --quiet -o "$SCRATCH/$device.ubj"
    done
    cmp "$SCRATCH/cpu.ubj" "$SCRATCH/gpu.ubj"
}

penguins() {
    same_model examples/penguins.csv --label species num_round=20
}

dataset() {
    same_model "$DATA/$name.train.csv.gz" --valid "$DATA/$name.test.csv.gz" num_round=50 \
        early_stopping_rounds=10 $settings
}

run_test penguins
while read -r name settings; do
    if [ -f "${DATA:-}/$name.train.csv.gz" ]; then
        run_test dataset | sed "s/ dataset$/ $name/"
    fi
done << 'END'
adult objective=binary:logistic eval_metric=auc
higgs objective=binary:logistic
flights objective=binary:logistic max_depth=8
diamonds objective=reg:squarederror
california objective=reg:squarederror max_depth=10
letter objective=multi:softprob
END

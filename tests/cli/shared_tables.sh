# Tables for the tests of several files, streams and ranks. Each is written whole, and in parts that
# differ in size, categories and classes.

# Sorted by town, so that no part has them all. The last part's `rare` column is empty.
awk 'BEGIN { srand(1); print "x,town,rare,label"
    for (i = 0; i < 900; i++) {
        x = int(rand() * 5000) / 7
        print x ",t" int(i / 100) "," (i % 9 || i >= 700 ? "" : "r" i % 2) "," \
            (i < 50 ? "early" : x + i % 300 > 500 ? "high" : "low")
    } }' > towns.csv
part() {
    sed -n "1p;$1p" towns.csv
}
part 2,101 > towns-0.csv
part 102,701 | awk -F , -v OFS=';' '{ print $4, $3, $2, $1 }' > towns-1.csv
part '702,$' > towns-2.csv
head -n 1 towns.csv > towns-3.csv
towns='num_round=3 subsample=0.8 colsample_bynode=0.7 nthread=1'

# Queries of 7 rows. Only the second half has the last column, and only its last query a weight.
awk 'BEGIN { srand(2); for (i = 0; i < 210; i++) { x = rand()
    print int(x * 3) (i >= 203 ? ":2" : "") " qid:" int(i / 7) " 1:" x " 2:" rand() (i > 104 ? " 5:" x : "") } }' \
    > search.svm
head -n 105 search.svm > search-0.svm
tail -n 105 search.svm > search-1.svm
search='num_round=3 objective=rank:ndcg min_child_weight=0 nthread=1'

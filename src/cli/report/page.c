/* The report's style sheet, summary and importance table, and the order of its sections. */
#include "page.h"

#include "../common/macros.h"
#include "../common/messages.h"
#include "../model/importance.h"
#include "../model/overview.h"
#include "../model/scores.h"
#include "../model/text.h"
#include "chart.h"
#include "context.h"
#include "fit.h"
#include "learning.h"
#include "shap.h"
#include "tree.h"

#include <stdio.h>

static const char *const style[] = {
    ":root{color-scheme:light dark;--ink:#1d2430;--soft:#5b6573;--rule:#dfe3e8;--box:#eef2f7}",
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--soft:#a0aab8;--rule:#39404a;",
    "--box:#262c35}}",
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);max-width:1080px;margin:0 auto;",
    "padding:8px 16px 32px;overflow-wrap:anywhere}",
    "h1{font-size:24px}h2{font-size:18px;margin:28px 0 8px}",
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:2px 16px}dd{margin:0}",
    "dt,th,.note,.legend{color:var(--soft)}.note{margin:0 0 8px}",
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,330px),1fr));",
    "gap:12px 24px;margin-top:24px}",
    "figure{margin:0}figcaption{font-weight:600}.chart{width:100%;overflow:visible}",
    ".legend{margin:0;font-size:13px}.legend span{display:inline-block;margin-right:10px}",
    "i{display:inline-block;width:10px;height:10px;margin-right:5px;background:currentColor}",
    "text{font-size:12px;fill:var(--soft)}.name,.detail{fill:var(--ink)}.name{font-weight:600}",
    "path{fill:none}.grid{stroke:var(--rule)}.guide{stroke:var(--soft);stroke-dasharray:3}",
    ".line,.dots{stroke:currentColor;stroke-linecap:round;stroke-linejoin:round;stroke-width:2}",
    ".dots{stroke-width:3.5;stroke-opacity:.6}",
    ".s0{color:#2a78d6}.s1{color:#e8702a}.s2{color:#1b9e77}.s3{color:#c9508f}.s4{color:#8a6fd1}",
    ".s5{color:#a8861a}",
    "table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}",
    "th,td{padding:3px 0 3px 12px;text-align:right;white-space:nowrap;font-weight:400;",
    "border-bottom:1px solid var(--rule)}",
    "tr>:first-child{width:24%;padding-left:0;text-align:left;white-space:normal}",
    ".plot{width:40%}td svg{display:block;width:100%;overflow:visible}.bar{fill:#2a78d6}",
    ".strip{width:64%}.strip span{float:left}.zero{fill:var(--soft)}",
    "circle{fill:currentColor;fill-opacity:.7}.unordered{color:#8d96a3}",
    ".v0{color:#1e88e5}.v1{color:#5b6fdc}.v2{color:#9a52c4}.v3{color:#d23a8f}.v4{color:#f5304f}",
    "@media(max-width:700px){table{font-size:13px}.minor{display:none}tr>:first-child{width:44%}}",
    ".scroll{overflow-x:auto}.branch{stroke:#2a78d6;stroke-opacity:.45}",
    ".split{fill:var(--box);stroke:var(--soft)}.leaf{fill:#1b9e7722;stroke:#1b9e77}",
};

static void write_head(FILE *out, const char *title) {
    fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
          out);
    cli_put_html(out, title);
    fputs("</title>\n<style>\n", out);
    for (size_t i = 0; i < CLI_COUNT_OF(style); i++) {
        fprintf(out, "%s\n", style[i]);
    }
    fputs("</style>\n<h1>", out);
    cli_put_html(out, title);
    fputs("</h1>\n", out);
}

static void write_fact(FILE *out, const char *topic, const char *value) {
    fprintf(out, "<dt>%s<dd>", topic);
    cli_put_html(out, value);
    fputc('\n', out);
}

static void write_facts(const cli_page *page) {
    cli_facts facts = cli_model_facts(page->model);
    fputs("<dl>\n", page->out);
    for (size_t i = 0; i < facts.count; i++) {
        write_fact(page->out, facts.list[i].topic, facts.list[i].value.text);
    }
    if (page->data) {
        gbt_evaluation score = cli_main_score(page->model, page->data);
        cli_string value = cli_truncate(page->data_name, CLI_MAX_NAME_LENGTH);
        cli_string_append(&value, ": %zu row%s, %s %.6g", page->table.x.rows,
                          cli_plural(page->table.x.rows), score.metric, score.value);
        write_fact(page->out, "data", value.text);
    }
    fputs("</dl>\n", page->out);
}

/* A narrow screen keeps only the kind that the features are ranked by. */
static const char *column_class(const cli_importances *importances, size_t kind) {
    return kind == importances->order ? "" : " class=minor";
}

static void write_importance(const cli_page *page, const cli_importances *importances,
                             size_t rank) {
    FILE *out = page->out;
    cli_ranked_feature ranked = importances->ranking[rank];
    double share = ranked.score > 0 ? ranked.score / importances->ranking[0].score : 0;
    fputs("<tr><td>", out);
    cli_put_html(out, cli_feature_name(page->model, ranked.feature, CLI_MAX_NAME_LENGTH).text);
    fprintf(out, "<td><svg height=14><rect class=bar width=%.1f%% height=14 /></svg>", 100 * share);
    for (size_t kind = 0; kind < importances->kinds; kind++) {
        fprintf(out, "<td%s>%s", column_class(importances, kind),
                cli_short_number(importances->values[kind][ranked.feature]).text);
    }
    fputc('\n', out);
}

static void write_importances(const cli_page *page, const cli_importances *importances) {
    FILE *out = page->out;
    size_t shown = importances->used < page->features ? importances->used : page->features;
    fprintf(
        out,
        "<h2>Feature importance</h2>\n<p class=note>The model uses %zu feature%s. The bars show "
        "%s.</p>\n<table>\n<tr><th>feature<th class=plot>",
        importances->used, cli_plural(importances->used), cli_importance_names[importances->order]);
    for (size_t kind = 0; kind < importances->kinds; kind++) {
        fprintf(out, "<th%s>%s", column_class(importances, kind), cli_importance_names[kind]);
    }
    fputc('\n', out);
    for (size_t rank = 0; rank < shown; rank++) {
        write_importance(page, importances, rank);
    }
    fputs("</table>\n", out);
}

void cli_write_page(const cli_page *page, const char *title, const cli_importances *importances) {
    write_head(page->out, title);
    write_facts(page);
    fputs("<div class=charts>\n", page->out);
    cli_report_learning(page);
    if (page->data) {
        cli_report_fit(page);
    }
    fputs("</div>\n", page->out);
    write_importances(page, importances);
    if (page->data) {
        cli_report_shap(page, importances);
    }
    if (gbt_model_tree_count(page->model) > 0) {
        cli_report_tree(page);
    }
    fputs("</html>\n", page->out);
}

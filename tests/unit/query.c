/* Filters, formulas, sorting, sums and trees, on a few processes and on seeded random ones. */
#include "unit.h"

#include <string.h>

#include "base/quantity.h"
#include "model/cell.h"
#include "query/query.h"

enum { PID, PPID, COMM, USER, CPU, MEMORY, LIMIT };
/* In place of a number. */
enum { NONE = -NOT_APPLICABLE, SECRET = -DENIED };

static const struct metric metrics[] = {
    [PID] = { .name = "pid", .unit = IDENTIFIER },
    [PPID] = { .name = "ppid", .unit = IDENTIFIER },
    [COMM] = { .name = "comm", .kind = TEXT },
    [USER] = { .name = "user", .kind = TEXT },
    [CPU] = { .name = "cpu", .kind = COUNTER },
    [MEMORY] = { .name = "mem", .unit = BYTES },
    [LIMIT] = { .name = "limit", .unit = SECONDS, .sum = LARGEST },
    { .name = "ratio", .kind = DERIVED, .formula = "cpu / limit" },
    { .name = "endless", .kind = DERIVED, .formula = "endless + 1" },
};

struct process {
    int64_t pid, ppid;
    const char *comm, *user;
    int64_t cpu, memory, limit;
};

static const struct process few[] = {
    { 1, 0, "init", "root", 0, 2000, NONE }, { 2, 1, "web10", "www", 30, 2 * GIB, 600 },
    { 3, 1, "web9", "www", 50, MIB, 20 },    { 4, 2, "it's (a) db", "root", SECRET, SECRET, 0 },
    { 5, 99, "orphan", NULL, 5, 0, NONE },
};

static void store(struct table *table, uint32_t row, int column, int64_t number)
{
    if (number < 0)
        cell_set_unknown(table, row, column, (enum state)(-number));
    else
        cell_store(table, row, column, number, SECOND);
}

/* The second of two samples, a second apart. */
static struct frame *frame_of(const struct process *processes, size_t count)
{
    struct frame *frame = frame_create();
    struct table *table = &frame->tables[ENTITY_PROCESS];

    schema_add_set(&frame->schema, &(struct metric_set)METRIC_SET(ENTITY_PROCESS, metrics));
    for (size_t i = 0; i < count; i++)
        store(table, table_add(table, KEY(processes[i].pid, 0), NO_ROW, ROW_ADDED), CPU, 0);
    frame_settle(frame);
    for (uint32_t row = 0; row < count; row++) {
        store(table, row, PID, processes[row].pid);
        store(table, row, PPID, processes[row].ppid);
        cell_set_text(table, row, COMM, processes[row].comm);
        cell_set_text(table, row, USER, processes[row].user);
        store(table, row, CPU, processes[row].cpu);
        store(table, row, MEMORY, processes[row].memory);
        store(table, row, LIMIT, processes[row].limit);
    }
    return frame;
}

static struct query *run(struct query_request request, const struct frame *frame)
{
    struct query *query = query_create();
    struct error error;

    request.view = &views[VIEW_PROCS];
    request.columns = request.columns ? request.columns : "pid";
    request.sort = request.sort ? request.sort : "pid";
    if (!query_configure(query, &request, &frame->schema, &error))
        fail_msg("%s", error.message);
    query_run(query, frame);
    return query;
}

/* "-" does not apply, and "?" is unknown for another reason. */
static void add_value(struct buffer *out, struct value value)
{
    if (!value_known(value))
        buffer_add_text(out, value.state == NOT_APPLICABLE ? "-" : "?");
    else if (value.text)
        buffer_add_text(out, value.text);
    else
        buffer_printf(out, "%.10g", value.number);
}

/* Spaces separate the rows and colons the cells, and each ">" is a level of the tree. */
static void assert_rows(const struct query *query, const char *expected)
{
    struct buffer out = { 0 };

    for (size_t row = 0; row < query->rows.count; row++) {
        buffer_add_text(&out, row ? " " : "");
        buffer_repeat(&out, '>', query->rows.items[row].depth);
        for (size_t i = 0; i < query->columns.count; i++) {
            buffer_add_text(&out, i ? ":" : "");
            add_value(&out, query_value(query, row, query->columns.items[i]));
        }
    }
    assert_string_equal(buffer_text(&out), expected);
    buffer_free(&out);
}

static void assert_result(struct query_request request, const char *expected)
{
    struct frame *frame = frame_of(few, COUNT_OF(few));
    struct query *query = run(request, frame);

    assert_rows(query, expected);
    query_free(query);
    frame_free(frame);
}

#define ASSERT_RESULT(expected, ...) assert_result((struct query_request){ __VA_ARGS__ }, expected)

TEST(filters_are_read_as_people_type_them)
{
    ASSERT_RESULT("2 3", .filter = "cpu > 5");
    ASSERT_RESULT("2 3 5", .filter = "CPU>=4,5%");
    ASSERT_RESULT("1 3", .filter = "pid = 1 OR user == www and cpu > 40");
    ASSERT_RESULT("3", .filter = "(pid = 1 || user == www) && cpu > 40");
    ASSERT_RESULT("2", .filter = "not pid == 3 and not not user == www");
    ASSERT_RESULT("2", .filter = "cpu - 10 - 2 * 5 == 10");
    ASSERT_RESULT("1", .filter = "max(cpu,1) == 1 and -pid < 0");
    ASSERT_RESULT("2 3", .filter = "comm ~ '^web[0-9]+$'");
    ASSERT_RESULT("2 3", .filter = "comm ~ '^(w?e|b)+[]*+[:digit:]?*]{1,2}(x*)?$'");
    ASSERT_RESULT("4", .filter = "comm ~ '\\(+a)+'");
    ASSERT_RESULT("4", .filter = "comm == 'it''s (a) db'");
    ASSERT_RESULT("2 3", .filter = "WEB");
    ASSERT_RESULT("3", .filter = "web 3");
    ASSERT_RESULT("5", .filter = "orphan");
}

TEST(a_suffix_means_what_its_column_measures)
{
    ASSERT_RESULT("2", .filter = "limit == 10m");
    ASSERT_RESULT("3", .filter = "mem == 1m");
    ASSERT_RESULT("2", .filter = "mem > 1.5 GiB");
    ASSERT_RESULT("2", .filter = "5m < limit");
    ASSERT_RESULT("3", .filter = "cpu * 20 == 1k/s");
}

TEST(unknown_passes_neither_a_comparison_nor_its_negation)
{
    ASSERT_RESULT("1", .filter = "cpu == 0");
    ASSERT_RESULT("2 3 5", .filter = "cpu != 0");
    ASSERT_RESULT("1 5", .filter = "not cpu > 5");
    ASSERT_RESULT("2 3 4", .filter = "cpu > 5 or pid == 4");
    ASSERT_RESULT("1 2 4 5", .filter = "not (cpu > 5 and pid == 3)");
}

TEST(what_does_not_apply_equals_nothing_on_either_side)
{
    ASSERT_RESULT("2 3 5", .filter = "user != root");
    ASSERT_RESULT("1 4 5", .filter = "user !~ w");
    ASSERT_RESULT("3 4", .filter = "limit < 30");
    ASSERT_RESULT("1 3 4 5", .filter = "not limit > 30");
    ASSERT_RESULT("1 3 4 5", .filter = "not 30 < limit");
    ASSERT_RESULT("1 2 4 5", .filter = "limit != 20");
    ASSERT_RESULT("1 2 4 5", .filter = "20 != limit");
}

static void assert_refused(const char *filter, const char *reason)
{
    struct frame *frame = frame_of(few, COUNT_OF(few));
    struct query *query = run((struct query_request){ .filter = "web" }, frame);
    const struct query_request request = { .view = query->view, .filter = filter };
    struct error error;

    assert_false(query_configure(query, &request, &frame->schema, &error));
    if (!error.usage || !strstr(error.message, reason))
        fail_msg("'%s' lacks '%s'", error.message, reason);
    query_run(query, frame);
    assert_rows(query, "2 3");
    query_free(query);
    frame_free(frame);
}

TEST(a_bad_filter_is_explained_and_leaves_the_query_as_it_was)
{
    char brackets[LONGEST_EXPRESSION + 2] = "";

    assert_refused("limti > 1", "unknown column 'limti'; did you mean 'limit'?");
    assert_refused("cpu >", "expected a column or a number at the end");
    assert_refused("(cpu > 1", "expected ')' at the end");
    assert_refused("cpu > 1)", "expected an operator at ')'");
    assert_refused("cpu + 1", "expected a comparison");
    assert_refused("comm == 'web", "expected a closing quote");
    assert_refused("cpu > comm", "cannot compare a number with text");
    assert_refused("comm + 1 > 2", "'+' needs numbers");
    assert_refused("cpu ~ 1", "'~' needs a text column");
    assert_refused("mem > 1,500", "is ambiguous");
    assert_refused("limit > 1G", "is not a time");
    assert_refused("total(1) > 1", "takes the name of a counter");
    assert_refused("lowest(highest(cpu)) > 1", "cannot stand inside");
    assert_refused("comm ~ [", "bad pattern '['");
    assert_refused("comm ~ '(a{99}){99}'", "limited to 256 repeats");
    assert_refused("comm ~ '(a?|b?){40,}'", "cannot repeat what may be empty");
    assert_refused("comm ~ '(x|^[)]{0,2}(\\b))+'", "cannot repeat what may be empty");
    assert_refused("comm ~ *web", "write '.*a' for '*a'");
    assert_refused(memset(brackets, '(', LONGEST_EXPRESSION), "nest more than 32 deep");
    assert_refused(memset(brackets, '(', LONGEST_EXPRESSION + 1), "longer than 4096 bytes");
}

TEST(a_formula_keeps_the_reason_why_it_is_unknown)
{
    ASSERT_RESULT("- 0.05 2.5 ? -", .columns = "ratio");
    ASSERT_RESULT("?", .columns = "endless", .filter = "init");
    ASSERT_RESULT("2 3", .filter = "applies(pid / limit)");
    ASSERT_RESULT("1 5", .filter = "not applies(ratio)");
    ASSERT_RESULT("1", .filter = "min(cpu, 1) * 2 == 0");
    ASSERT_RESULT("4", .filter = "either(cpu, 7) == 7");
}

TEST(unknown_sorts_last_in_both_directions)
{
    ASSERT_RESULT("3 2 5 1 4", .sort = "cpu");
    ASSERT_RESULT("1 5 2 3 4", .sort = "+cpu");
    ASSERT_RESULT("2 3 4 1 5", .sort = "limit");
    ASSERT_RESULT("1 4 2 3 5", .sort = "user");
    ASSERT_RESULT("2 3 1 4 5", .sort = "-user");
    ASSERT_RESULT("web9 web10", .sort = "comm", .columns = "comm", .filter = "web");
}

TEST(a_sum_is_unknown_if_a_part_is)
{
    ASSERT_RESULT("www:2:80:600 -:1:5:- root:2:?:0", .group = "user", .sort = "cpu",
                  .columns = "user,count,cpu,limit");
    ASSERT_RESULT("-:1:0.1333333333", .group = "user", .columns = "comm,ppid,ratio",
                  .filter = "web");
    ASSERT_RESULT("root:0", .group = "user", .columns = "user,cpu", .filter = "init");
}

TEST(a_tree_sorts_siblings_and_makes_roots_of_orphans)
{
    ASSERT_RESULT("5 1 >3 >2 >>4", .tree = true, .sort = "cpu");
    ASSERT_RESULT("1 >3 4 5", .tree = true, .filter = "pid != 2");
}

TEST(folding_hides_descendants_and_a_circle_loses_no_row)
{
    static const struct process tangled[] = {
        { .pid = 1, .ppid = 1 }, { .pid = 2, .ppid = 1 }, { .pid = 3, .ppid = 2 },
        { .pid = 4, .ppid = 1 }, { .pid = 7, .ppid = 8 }, { .pid = 8, .ppid = 7 },
    };
    struct frame *frame = frame_of(tangled, COUNT_OF(tangled));
    struct query *query = run((struct query_request){ .tree = true }, frame);

    assert_rows(query, "1 >2 >>3 >4 7 8");
    map_put(&query->folded, KEY(2, 0));
    query_run(query, frame);
    assert_rows(query, "1 >2 >4 7 8");
    query_free(query);
    frame_free(frame);
}

enum { ROUNDS = 200, CROWD = 60 };

/* Pids count down from `count`. Many values tie, and parents may be missing or form circles. */
static struct frame *random_frame(struct process *processes, int64_t count, uint64_t *seed)
{
    for (int64_t i = 0; i < count; i++)
        processes[i] = (struct process){
            .pid = count - i,
            .ppid = (int64_t)random_below(seed, count + 3),
            .cpu = random_below(seed, 5) ? (int64_t)random_below(seed, 6) : SECRET,
        };
    return frame_of(processes, count);
}

static int64_t rank(const struct process *process, bool descending)
{
    int64_t place = process->cpu == SECRET ? 99 : descending ? -process->cpu : process->cpu;

    return place * (CROWD + 1) + process->pid;
}

TEST(any_rows_sort_by_value_and_then_by_pid)
{
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct process processes[CROWD], *last = NULL;
        int64_t count = (int64_t)random_below(&seed, CROWD + 1);
        struct frame *frame = random_frame(processes, count, &seed);
        bool descending = round % 2;
        struct query *query =
            run((struct query_request){ .sort = descending ? "-cpu" : "+cpu" }, frame);

        assert_int_equal(query->rows.count, count);
        ARRAY_EACH(row, &query->rows) {
            struct process *process = &processes[count - row->key.id];

            assert_true(!last || rank(last, descending) < rank(process, descending));
            last = process;
        }
        query_free(query);
        frame_free(frame);
    }
}

/* Whether a chain of parents ends, and so is not caught in a circle. */
static bool has_root(const struct process *processes, int64_t count, const struct process *process)
{
    for (int64_t step = 0; step < count; step++) {
        if (process->ppid < 1 || process->ppid > count || process->ppid == process->pid)
            return true;
        process = &processes[count - process->ppid];
    }
    return false;
}

TEST(any_tree_has_each_row_once_and_below_its_parent)
{
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct process processes[CROWD];
        int64_t count = (int64_t)random_below(&seed, CROWD + 1), path[CROWD] = { 0 };
        struct frame *frame = random_frame(processes, count, &seed);
        struct query *query = run((struct query_request){ .tree = true, .sort = "cpu" }, frame);
        uint64_t seen = 0;

        assert_int_equal(query->rows.count, count);
        ARRAY_EACH(row, &query->rows) {
            const struct process *process = &processes[count - row->key.id];
            bool is_child =
                process->ppid >= 1 && process->ppid <= count && process->ppid != process->pid;

            assert_int_equal(row->depth > 0, is_child && has_root(processes, count, process));
            assert_true(!row->depth || path[row->depth - 1] == process->ppid);
            path[row->depth] = process->pid;
            seen |= UINT64_C(1) << (process->pid - 1);
        }
        assert_int_equal(seen, (UINT64_C(1) << count) - 1);
        query_free(query);
        frame_free(frame);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_are_read_as_people_type_them),
        cmocka_unit_test(a_suffix_means_what_its_column_measures),
        cmocka_unit_test(unknown_passes_neither_a_comparison_nor_its_negation),
        cmocka_unit_test(what_does_not_apply_equals_nothing_on_either_side),
        cmocka_unit_test(a_bad_filter_is_explained_and_leaves_the_query_as_it_was),
        cmocka_unit_test(a_formula_keeps_the_reason_why_it_is_unknown),
        cmocka_unit_test(unknown_sorts_last_in_both_directions),
        cmocka_unit_test(a_sum_is_unknown_if_a_part_is),
        cmocka_unit_test(a_tree_sorts_siblings_and_makes_roots_of_orphans),
        cmocka_unit_test(folding_hides_descendants_and_a_circle_loses_no_row),
        cmocka_unit_test(any_rows_sort_by_value_and_then_by_pid),
        cmocka_unit_test(any_tree_has_each_row_once_and_below_its_parent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/buffer.h"
#include "data/rows.h"

static void log_notice(void *user, const char *message) {
    buffer_printf(user, "<%s>", strstr(message, ": ") + 2);
}

/* "LINE=TEXT+PAIR;" for each row, and "<...>" for each notice. */
static thaw_status transcribe(buffer *log, const char *path, thaw_rows_options options) {
    options.notice = log_notice;
    options.user = log;
    buffer_puts(log, "");
    thaw_rows *rows;
    TRY(rows_open(&rows, path, &options, &test_error));
    thaw_status status;
    for (const thaw_row *r; (status = rows_next(&r, rows, &test_error)) == THAW_OK && r;) {
        buffer_printf(log, "%" PRIu64 "=%.*s", r->line, (int)r->text.text_size, r->text.text);
        if (r->text.pair)
            buffer_printf(log, "+%.*s", (int)r->text.pair_size, r->text.pair);
        buffer_puts(log, ";");
    }
    rows_free(rows);
    return status;
}

/* `fault` is NULL if all of the file must be read. */
static void check(const char *path, thaw_rows_options options, const char *wanted,
                  const char *fault) {
    buffer log = {0};
    assert_fails(transcribe(&log, path, options), fault ? THAW_ERROR_DATA : THAW_OK,
                 fault ? fault : "");
    assert_string_equal(log.data, wanted);
    buffer_free(&log);
}

static void reads(const char *name, const char *content, const char *wanted) {
    check(scratch_text(name, content), (thaw_rows_options){0}, wanted, NULL);
}

static void stops(const char *name, const char *content, const char *before, const char *fault) {
    check(scratch_text(name, content), (thaw_rows_options){0}, before, fault);
}

TEST(every_plain_line_is_a_row) {
    reads("a.txt", "one\n\n three ", "1=one;2=;3= three ;");
    reads("a.txt", "\xef\xbb\xbfone\r\ntwo\r\n", "1=one;2=two;");
    reads("a.txt", "one\rtwo\r", "1=one;2=two;");
    reads("a.txt", "one\rmore\ntwo\n",
          "<line 1 holds a CR, which ends no line in a file that has LFs>1=one\rmore;2=two;");
    reads("a.txt", "Review, then merge\n{sic}\n", "1=Review, then merge;2={sic};");
    reads("a.txt", "", "");
    reads("a.csv", "\xef\xbb\xbf", "");
}

TEST(bytes_that_are_not_text_stop_at_their_line) {
    stops("a.txt", "one\ncaf\xe9\n", "1=one;", "a.txt: line 2: byte 4 (0xe9) is not UTF-8");
    check(scratch_file("a.txt", "h\0i\0", 4), (thaw_rows_options){0}, "", "line 1: a NUL byte");
    check(scratch_file("a.csv", "id,text\n\0,a\n", 12), (thaw_rows_options){0}, "2=a;", NULL);
}

TEST(json_lines_give_texts_and_pairs) {
    reads("a.jsonl",
          "{\"id\": 1, \"text\": \"\\ud83d\\ude00\"}\r\n\n"
          "{\"text\": \"a\", \"text_pair\": \"b\"} \n{\"text\": \"c\", \"text_pair\": null}\n"
          "{\"context\": \"here\", \"question\": \"where\"}",
          "1=\xf0\x9f\x98\x80;3=a+b;4=c;5=where+here;");
    reads("data", "{ \"Text\": \"a\"}\n", "1=a;");
    stops("a.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b\n", "1=a;", "line 2: not valid JSON");
    stops("a.jsonl", "{\"text\": null}\n", "", "line 1: \"text\" must be a string, but is null");
    stops("a.jsonl", "{\"words\": \"a\"}\n", "", "among \"words\"");
    stops("a.json", "[{\"text\": \"a\"}]\n", "", "one whole object");
}

TEST(tables_read_as_people_save_them) {
    reads("a.csv", "id,text\n1,\"a, \"\"b\"\"\"\n2, c \n3,\n", "2=a, \"b\";3= c ;4=;");
    reads("a.csv", "\xef\xbb\xbf\"Text\";id\r\na, b;1\r\n", "2=a, b;");
    reads("a.csv", "\u00a0Text\u200b,id\na,1\n", "2=a;");
    stops("a.csv", "text,id\ra,1\rb,2\n", "", "line 1: some lines end in CR and others in LF");
    stops("a.csv", "Exported,today\ntext,id\na,1\n", "", "If line 2 is the header");
    reads("a.csv", "text,id\r\n\"a\r\n\r\nb\",1\r\nc,2", "2=a\n\nb;5=c;");
    reads("a.CSV", "id, Sentence 1, Sentence 2\n1, \"a, b\", c\n", "2=a, b+c;");
    reads("a.csv", "id,text,,\n1,a\n2,b,,\n\n,,,\n", "2=a;3=b;");
    reads("a.csv", "id,text\n1,a 5\" disk\n", "2=a 5\" disk;");
    reads("a.csv", "text\na\n\"\"\n", "2=a;3=;");
    reads("a.tsv", "star_rating\treview_body\n5\ta, b\n", "2=a, b;");
}

TEST(what_is_skipped_is_told) {
    reads("a.csv", "Reviews,,\n\nid,text,label\n1,a,x\n",
          "<line 3 is taken as the header; what is above it is skipped>4=a;");
    reads("a.csv", "id,text\n1,a\n,\n2,b\n\n3,c\n",
          "2=a;<empty rows are skipped, the first on line 3>4=b;6=c;");
    reads("a.txt", "id\ttext\n1\ta\n",
          "<line 1 is taken as a table's header; if it is text, pass --data-format lines>2=a;");
}

TEST(a_shifted_row_is_an_error) {
    stops("a.csv", "text,id\na,1\nb, c,2\n", "2=a;", "line 3: the row has 3 cells");
    stops("a.csv", "id,text\n1,a\nb\n", "2=a;", "line 3: the row has 1 cell,");
    stops("a.csv", "id,text\n1,\"a\n2,b\n", "", "line 2: a quote opens a cell that never closes");
    stops("a.csv", "id,text\n1,\"a \"b\" c\"\n", "", "line 2: a quote in this row");
}

TEST(a_stray_quote_in_a_tsv_swallows_no_row) {
    reads("a.tsv", "id\ttext\n1\t\"a\n2\tb\"\n3\t\"c\" d\n4\t\"e\n",
          "2=\"a;3=b\";4=\"c\" d;5=\"e;");
    reads("a.tsv", "text\tid\n\"a\t1\n\nb\t2\n",
          "2=\"a;<empty rows are skipped, the first on line 3>4=b;");
    reads("a.tsv", "id\ttext\n1\t\"a\n\nb \"\"c\"\"\"\n2\t\"d\te\"\n", "2=a\n\nb \"c\";5=d\te;");
    stops("a.tsv", "id\ttext\n1\t\"a\nb\n2\tc\"\n", "", "line 2: a quote may be text");
    stops("a.tsv", "text\n\"a\nb\"\n", "", "line 2: a quote may be text");
}

TEST(columns_are_never_guessed_in_doubt) {
    stops("a.csv", "id,words\n1,a\n", "",
          "line 1: no column is named \"text\" among \"id\", \"words\"");
    stops("a.csv", "words,kind\na,review\nb,news\n", "", "line 1: no column");
    stops("a.csv", "body,comment\na,b\n", "", "more columns than");
    stops("a.csv", "Text,TEXT\na,b\n", "", "more than one column");
    const char *path = scratch_text("data", "text,My Words,more\na,b,c\n");
    check(path, (thaw_rows_options){.text_column = "my_words"}, "2=b;", NULL);
    check(path, (thaw_rows_options){.pair_column = "more"}, "2=a+c;", NULL);
    check(path, (thaw_rows_options){.text_column = "less"}, "", "no column is named \"less\"");
    check(path, (thaw_rows_options){.pair_column = "text"}, "", "are both");
}

TEST(gzip_is_unpacked_and_checked) {
    const char *path = scratch_path("a.tsv.gz");
    buffer wanted = {0};
    uint64_t seed = 1;
    for (int member = 0, line = 2; member < 2; member++) {
        gzFile packed = gzopen(path, "ab");
        gzputs(packed, member == 0 ? "id\ttext\n" : "");
        for (int i = 0; i < 20000; i++, line++) {
            size_t number = random_below(&seed, 1000000);
            gzprintf(packed, "%d\t%zu\n", line, number);
            buffer_printf(&wanted, "%d=%zu;", line, number);
        }
        assert_int_equal(gzclose(packed), Z_OK);
    }
    check(path, (thaw_rows_options){0}, wanted.data, NULL);
    buffer_free(&wanted);

    assert_int_equal(truncate(path, 100000), 0);
    assert_fails(transcribe(&wanted, path, (thaw_rows_options){0}), THAW_ERROR_DATA, "cut short");
    buffer_free(&wanted);
    stops("a.gz", "\x1f\x8bnot really gzip", "", "the compressed file is damaged");
}

static void send(int descriptor, const char *text) {
    assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
}

TEST(a_pipe_is_read_as_it_arrives) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    thaw_rows *rows;
    const thaw_row *row;
    assert_ok(rows_open(&rows, path, &(thaw_rows_options){0}, &test_error));
    assert_false(rows_ready(rows));
    send(ends[1], "one\ntw");
    assert_true(rows_ready(rows));
    assert_ok(rows_next(&row, rows, &test_error));
    assert_int_equal(row->text.text_size, 3);
    assert_false(rows_ready(rows));
    send(ends[1], "o\n");
    assert_ok(rows_next(&row, rows, &test_error));
    assert_memory_equal(row->text.text, "two", 3);
    close(ends[1]);
    assert_true(rows_ready(rows));
    assert_ok(rows_next(&row, rows, &test_error));
    assert_null(row);
    rows_free(rows);
    close(ends[0]);
}

TEST(a_missing_file_is_named) {
    thaw_rows *rows;
    assert_fails(rows_open(&rows, scratch_path("absent.csv"), &(thaw_rows_options){0}, &test_error),
                 THAW_ERROR_NOT_FOUND, "absent.csv");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plain_line_is_a_row),
        cmocka_unit_test(bytes_that_are_not_text_stop_at_their_line),
        cmocka_unit_test(json_lines_give_texts_and_pairs),
        cmocka_unit_test(tables_read_as_people_save_them),
        cmocka_unit_test(what_is_skipped_is_told),
        cmocka_unit_test(a_shifted_row_is_an_error),
        cmocka_unit_test(a_stray_quote_in_a_tsv_swallows_no_row),
        cmocka_unit_test(columns_are_never_guessed_in_doubt),
        cmocka_unit_test(gzip_is_unpacked_and_checked),
        cmocka_unit_test(a_pipe_is_read_as_it_arrives),
        cmocka_unit_test(a_missing_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

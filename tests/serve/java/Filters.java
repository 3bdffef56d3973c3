import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.Pattern;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Pair;

/**
 * What Differential cannot check against HBase: refusals, limits, chance, and HBase's own faults.
 */
public class Filters extends Checks {
    static final byte[] F = b("f");
    static final CompareOperator EQUAL = CompareOperator.EQUAL;

    /** Each cell is "ROW:QUALIFIER", and has the versions 1 and 2, whose value is "x". */
    static Table with(String... cells) throws IOException {
        Table table = create("f");
        List<Put> puts = new ArrayList<>();
        for (String cell : cells) {
            String[] key = cell.split(":", -1);
            puts.add(new Put(b(key[0]))
                         .addColumn(F, b(key[1]), 1, b("x"))
                         .addColumn(F, b(key[1]), 2, b("x")));
        }
        table.put(puts);
        return table;
    }

    static String read(Table table, Scan scan, Filter filter) throws IOException {
        StringJoiner cells = new StringJoiner(" ");
        try (ResultScanner scanner = table.getScanner(scan.setFilter(filter))) {
            for (Result result; (result = scanner.next()) != null;) {
                for (Cell cell : result.rawCells()) {
                    cells.add(Bytes.toStringBinary(result.getRow()) + ":"
                        + Bytes.toStringBinary(CellUtil.cloneQualifier(cell)));
                }
            }
        }
        return cells.toString();
    }

    static String forwards(Table table, Filter filter) throws IOException {
        return read(table, new Scan(), filter);
    }

    static String reversed(Table table, Filter filter) throws IOException {
        return read(table, new Scan().setReversed(true), filter);
    }

    static void refuses(Table table, String reason, Filter filter) {
        refused(DoNotRetryIOException.class, reason,
            () -> table.get(new Get(b("r")).setFilter(filter)));
    }

    static Filter value(ByteArrayComparable comparator) {
        return new ValueFilter(EQUAL, comparator);
    }

    static Filter regex(String pattern) {
        return value(new RegexStringComparator(pattern));
    }

    // Refusals.

    static class OwnFilter extends FilterBase {}

    static class OwnComparator extends BinaryComparator {
        OwnComparator() {
            super(F);
        }
    }

    static void testCustomClassesAreNamed() throws Exception {
        Table t = with("r:q");
        Filter own = new FilterList(regex("x"), new SkipFilter(new OwnFilter()));
        refuses(t, "Filters$OwnFilter", own);
        refuses(t, "Filters$OwnComparator", value(new OwnComparator()));
        refused(DoNotRetryIOException.class, "Filters$OwnFilter", () -> forwards(t, own));
        refused(DoNotRetryIOException.class, "Filters$OwnFilter",
            ()
                -> t.checkAndMutate(
                    CheckAndMutate.newBuilder(b("r")).ifMatches(own).build(new Delete(b("r")))));
        same("r:q", forwards(t, null));
    }

    static void testLimitsOfATree() throws Exception {
        Table t = with("r:q");
        Filter deep = new KeyOnlyFilter();
        for (int level = 2; level <= 100; level++) {
            deep = new FilterList(FilterList.Operator.values()[level % 2], deep);
        }
        same("r:q", forwards(t, deep));
        refuses(t, "100 deep", new SkipFilter(deep));
        refuses(
            t, "100000 filters", new FilterList(Collections.nCopies(100_000, new KeyOnlyFilter())));
        same("r:q", forwards(t, new FilterList(Collections.nCopies(1000, regex("x")))));
        refuses(t, "1000 regular", new FilterList(Collections.nCopies(1001, regex("x"))));
    }

    static void testValuesThatAreNotNumbers() throws Exception {
        Table t = with("r:q");
        refuses(t, "8 bytes, not 1", value(new LongComparator(1)));
        refuses(t, "5 to 1024 bytes, not 1", value(new BigDecimalComparator(BigDecimal.ONE)));
    }

    static void testRegularExpressionsThatWouldDiffer() throws Exception {
        Table t = with("r:q");
        String[][] cases = {
            {"[a[b]]", "within another"},
            {"[a-z&&b]", "&&"},
            {"\\X", "support \\X"},
            {"\\N{DIGIT ONE}", "support \\N"},
            {"\\b{g}", "support \\b{g}"},
            {"(?<=a{1,2})", "lookbehind"},
            {"\\p{InGreek}", "support \\p{InGreek}"},
            {"(?i)(a)\\1", "back reference"},
            {"(?U)a", "UNICODE_CHARACTER_CLASS"},
            {"a{2}{3}", "another repetition"},
            {"\\ud800", "surrogate"},
            {"(".repeat(101) + ")".repeat(101), "100 deep"},
            {"a".repeat(65537), "longer than"},
        };
        for (String[] refusal : cases) {
            refuses(t, refusal[1], regex(refusal[0]));
        }
        refuses(t, "CANON_EQ", value(new RegexStringComparator("a", Pattern.CANON_EQ)));
        refuses(t, "JONI",
            value(new RegexStringComparator("a", RegexStringComparator.EngineType.JONI)));
        RegexStringComparator wide = new RegexStringComparator("a");
        wide.setCharset(StandardCharsets.UTF_16);
        refuses(t, "UTF-16", value(wide));
    }

    static void testMatchesThatAnOptimizationWouldMiss() throws Exception {
        Table t = create("f");
        t.put(new Put(b("r")).addColumn(F, F, b("--xyy")));
        same("r:f", forwards(t, regex("(?:xy|x)[^z]+.")));
        same("r:f", forwards(t, regex("x?(?:k)?+[^-y]")));
    }

    static void testAVerticalTabBesideADash() throws Exception {
        Table t = create("f");
        for (char c = '\t'; c <= '\r'; c++) {
            t.put(new Put(b("r")).addColumn(F, F, 1, new byte[] {(byte) c}));
            for (String pattern : List.of("[\\v-]", "[-\\v]", "[\\v-\\f]", "[\\t-\\v]")) {
                boolean isMatch = Pattern.matches(pattern, String.valueOf(c));
                same(isMatch ? "r:f" : "", forwards(t, regex(pattern)));
            }
        }
    }

    static void testCostlyRegularExpressionsEnd() throws Exception {
        Table t = create("f");
        t.put(new Put(b("r")).addColumn(F, F, b("a".repeat(60) + "!")));
        refuses(t, "backtrack less", regex("^(a|aa)+$"));
        t.put(new Put(b("r")).addColumn(F, F, b("ab".repeat(1 << 20))));
        refuses(t, "takes too long", regex("(?=[ab]*+\\d)"));
        same("r:f", forwards(t, regex("^(ab)*+$")));
    }

    // Chance and seeks.

    static String[] manyRows() {
        String[] cells = new String[1000];
        Arrays.setAll(cells, i -> String.format("%03d:q", i));
        return cells;
    }

    static void testRandomRows() throws Exception {
        Table t = with(manyRows());
        String drawn = forwards(t, new RandomRowFilter(0.3f));
        same(true, Math.abs(drawn.split(" ").length - 300) < 120);
        same(false, drawn.equals(forwards(t, new RandomRowFilter(0.3f))));
    }

    static void testFarSeeks() throws Exception {
        Table t = with(manyRows());
        Filter two = new FilterList(FilterList.Operator.MUST_PASS_ONE, new PrefixFilter(b("123")),
            new MultiRowRangeFilter(new byte[][] {b("777")}));
        for (boolean isReversed : new boolean[] {false, true}) {
            ResultScanner scanner = t.getScanner(
                new Scan().setReversed(isReversed).setFilter(two).setScanMetricsEnabled(true));
            same(2, scanner.next(10).length);
            same(true, scanner.getScanMetrics().countOfRowsScanned.get() < 10);
        }
    }

    // Where HBase is wrong.

    static void testNestedColumnPrefixes() throws Exception {
        same("r:ab r:ac",
            forwards(with("r:ab", "r:ac", "r:b"),
                new MultipleColumnPrefixFilter(new byte[][] {b("a"), b("ab")})));
    }

    static void testAPageWithoutEnd() throws Exception {
        same("r:b", forwards(with("r:a", "r:b"), new ColumnPaginationFilter(Integer.MAX_VALUE, 1)));
    }

    static void testTheEmptyQualifierCountsOnce() throws Exception {
        same("r:a", forwards(with("r:", "r:a"), new ColumnPaginationFilter(1, 1)));
    }

    static void testColumnSeeksInAReversedList() throws Exception {
        Filter either = new FilterList(FilterList.Operator.MUST_PASS_ONE,
            new ColumnPrefixFilter(b("b")), new ColumnPrefixFilter(b("d")));
        same("r:b r:d", reversed(with("r:a", "r:b", "r:c", "r:d"), either));
    }

    static void testAReversedPrefixWithTheHighestByte() throws Exception {
        same("a\\xFFx:q", reversed(with("a\\xFFx:q", "c:q"), new PrefixFilter(b("a\\xFF"))));
    }

    static void testAReversedFuzzyKeyWithTheHighestByte() throws Exception {
        Filter fuzzy = new FuzzyRowFilter(List.of(new Pair<>(b("?\\xFF"), new byte[] {1, 0})));
        same("a\\xFFx:q", reversed(with("a\\xFFx:q", "baa:q"), fuzzy));
    }

    static void testTheRowJustAboveAReversedPrefix() throws Exception {
        Table t = with("a1:q", "b:q", "c:q");
        same("a1:q", reversed(t, new PrefixFilter(b("a"))));
        same("a1:q", reversed(t, new FuzzyRowFilter(List.of(new Pair<>(b("a"), new byte[1])))));
    }

    static void testReversedRangesWithoutEnd() throws Exception {
        Filter ranges = new MultiRowRangeFilter(
            Arrays.asList(new MultiRowRangeFilter.RowRange("a", true, "b", false),
                new MultiRowRangeFilter.RowRange("c", true, null, false)));
        same("d:q a:q", reversed(with("a:q", "bb:q", "d:q"), ranges));
    }

    static void testAPrefixLongerThanTheRow() throws Exception {
        same("a\\x01:q", forwards(with("a:q", "a\\x01:q"), new PrefixFilter(b("a\\x01"))));
    }

    static void testAComponentPastTheEnd() throws Exception {
        same("", forwards(with("a:q"), new RowFilter(EQUAL, new BinaryComponentComparator(F, 2))));
    }

    static void testAnOffsetThatEmptiesTheTestedFamily() throws Exception {
        Table t = create("f", "g");
        t.put(new Put(b("r"))
                  .addColumn(F, F, F)
                  .addColumn(b("g"), b("a"), F)
                  .addColumn(b("g"), b("b"), F));
        SingleColumnValueFilter filter = new SingleColumnValueFilter(F, F, EQUAL, F);
        filter.setFilterIfMissing(true);
        same("r:b", read(t, new Scan().setRowOffsetPerColumnFamily(1), filter));
    }

    static void testASeekPastNewerVersions() throws Exception {
        Table t = with("r:q");
        for (long timestamp = 3; timestamp <= 7; timestamp++) {
            t.put(new Put(b("r")).addColumn(F, b("q"), timestamp, F));
        }
        same("", forwards(t, new TimestampsFilter(List.of(1L), true)));
    }

    static void testWhileMatchPassesOverDeletedRows() throws Exception {
        Table t = with("a:q", "b:q", "c:q");
        t.delete(new Delete(b("b")));
        same("a:q c:q",
            forwards(t,
                new WhileMatchFilter(
                    new RowFilter(CompareOperator.NOT_EQUAL, new BinaryComparator(b("b"))))));
    }
}

import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;
import org.apache.hadoop.hbase.util.Bytes;

/** Reads and writes. Real HBase passes these too. */
class Data extends Checks {
    static final byte[] R = b("r"), A = b("a"), B = b("b"), Q = b("q"), X = b("x");
    static final long FUTURE = 4_000_000_000_000L;

    static String keys(Result result) {
        return Arrays.stream(result.isEmpty() ? new Cell[0] : result.rawCells())
            .map(cell -> Bytes.toString(CellUtil.cloneFamily(cell))
                + Bytes.toString(CellUtil.cloneQualifier(cell)) + cell.getTimestamp())
            .collect(Collectors.joining(" "));
    }

    static String rows(Table table, Scan scan) throws Exception {
        try (ResultScanner scanner = table.getScanner(scan)) {
            return StreamSupport.stream(scanner.spliterator(), false)
                .map(result -> Bytes.toStringBinary(result.getRow()))
                .collect(Collectors.joining(" "));
        }
    }

    static Put grid(byte[] row) {
        Put put = new Put(row);
        for (long timestamp = 1; timestamp <= 3; timestamp++) {
            put.addColumn(A, Q, timestamp, X).addColumn(A, X, timestamp, X);
            put.addColumn(B, Q, timestamp, X);
        }
        return put;
    }

    static String after(Table table, Delete delete) throws Exception {
        table.put(grid(delete.getRow()));
        table.delete(delete);
        return keys(table.get(new Get(delete.getRow()).readAllVersions()));
    }

    static void testAMissingTable() throws Exception {
        TableName missing = TableName.valueOf("missing");
        same(false, admin.tableExists(missing));
        same(true, admin.tableExists(create("a").getName()));
        refused(TableNotFoundException.class, "missing",
            () -> connection.getTable(missing).get(new Get(R)));
    }

    static void testDeletes() throws Exception {
        Table t = create("a", "b");
        String ax = " ax3 ax2 ax1", bq = " bq3 bq2 bq1";
        same("aq3 aq1" + ax + bq, after(t, new Delete(b("1")).addColumn(A, Q, 2)));
        same("aq1" + ax + bq, after(t, new Delete(b("2")).addColumn(A, Q).addColumn(A, Q)));
        same("aq3" + ax + bq, after(t, new Delete(b("3")).addColumns(A, Q, 2)));
        same("aq3 aq2 aq1" + bq, after(t, new Delete(b("4")).addColumns(A, X)));
        same("aq3 ax3" + bq, after(t, new Delete(b("5")).addFamily(A, 2)));
        same("aq3 aq1 ax3 ax1" + bq, after(t, new Delete(b("6")).addFamilyVersion(A, 2)));
        same("aq3 ax3 bq3", after(t, new Delete(b("7"), 2)));
        same("", after(t, new Delete(b("8"))));
    }

    static void testTheFutureOutlivesThePresent() throws Exception {
        Table t = create("a");
        t.put(new Put(R).addColumn(A, Q, FUTURE, b("later")));
        t.put(new Put(R).addColumn(A, Q, b("now")).addColumn(A, X, X));
        same(b("later"), t.get(new Get(R)).value());
        t.delete(new Delete(R));
        same("aq" + FUTURE, keys(t.get(new Get(R).readAllVersions())));
    }

    static void testTheHighestTimestamps() throws Exception {
        Table t = create("a");
        long top = Long.MAX_VALUE - 1, below = top - 1, reversed = Long.MAX_VALUE - FUTURE;
        for (long timestamp : new long[] {reversed, top, below}) {
            t.put(new Put(R).addColumn(A, Q, timestamp, X));
        }
        t.delete(new Delete(R));
        same("aq" + top, keys(t.get(new Get(R))));
        same("aq" + top, keys(t.get(new Get(R).setTimestamp(top))));
        same("aq" + below, keys(t.get(new Get(R).setTimeRange(1, top))));
        same("aq" + top, keys(t.get(new Get(R).setColumnFamilyTimeRange(A, 1, Long.MAX_VALUE))));
        t.delete(new Delete(R).addColumn(A, Q, top));
        same("aq" + below + " aq" + reversed, keys(t.get(new Get(R).readAllVersions())));
        t.delete(new Delete(R, top));
        same(false, t.exists(new Get(R)));

        t.put(new Put(X).addColumn(A, Q, reversed, Bytes.toBytes(1L)));
        same(3L, t.incrementColumnValue(X, A, Q, 2));
        same("aq" + (reversed + 1), keys(t.get(new Get(X))));
    }

    static void testVersionsAndTimeRanges() throws Exception {
        Table t = create("a", "b");
        t.put(grid(R));
        same("aq3 ax3 bq3", keys(t.get(new Get(R))));
        same("aq3 aq2", keys(t.get(new Get(R).addColumn(A, Q).readVersions(2))));
        same("bq2", keys(t.get(new Get(R).addFamily(B).setTimeRange(1, 3))));
        same("", keys(t.get(new Get(R).setTimeRange(0, 0))));
        same("aq1 ax1 bq3", keys(t.get(new Get(R).setColumnFamilyTimeRange(A, 0, 2))));
        same("aq1 ax3 bq1", keys(t.get(new Get(R).readAllVersions()
            .setRowOffsetPerColumnFamily(2).setMaxResultsPerColumnFamily(2))));
        same(new boolean[] {true, false}, t.exists(List.of(new Get(R), new Get(X))));
        refused(NoSuchColumnFamilyException.class, "x", () -> t.get(new Get(R).addFamily(X)));
    }

    static void testIncrementAndAppend() throws Exception {
        Table t = create("a");
        same(5L, t.incrementColumnValue(R, A, Q, 5));
        same(Long.MIN_VALUE + 4, t.incrementColumnValue(R, A, Q, Long.MAX_VALUE));
        t.append(new Append(R).addColumn(A, X, b("ab")));
        same(b("abc"), t.append(new Append(R).addColumn(A, X, b("c"))).value());
        refused(DoNotRetryIOException.class, "3 bytes wide",
            () -> t.increment(new Increment(R).addColumn(A, Q, 1).addColumn(A, X, 1)));
        same(Long.MIN_VALUE + 4, t.incrementColumnValue(R, A, Q, 0));
        Increment ofThePast = new Increment(R).addColumn(A, Q, 7).setTimeRange(0, 10);
        same(7L, Bytes.toLong(t.increment(ofThePast).value()));
    }

    static void testCheckAndMutate() throws Exception {
        Table t = create("a");
        Put put = new Put(R).addColumn(A, Q, b("m"));
        CheckAndMutate ifAbsent = CheckAndMutate.newBuilder(R).ifNotExists(A, Q).build(put);
        same(true, t.checkAndMutate(ifAbsent).isSuccess());
        same(false, t.checkAndMutate(ifAbsent).isSuccess());
        for (CompareOperator operator : EnumSet.range(CompareOperator.LESS, CompareOperator.GREATER)) {
            same(operator.name().matches("LESS.*|NOT_EQUAL"), t.checkAndMutate(
                CheckAndMutate.newBuilder(R).ifMatches(A, Q, operator, A).build(put)).isSuccess());
        }
        CheckAndMutateResult done = t.checkAndMutate(CheckAndMutate.newBuilder(R)
            .ifEquals(A, Q, b("m")).build(RowMutations.of(List.of(
                new Delete(R).addColumns(A, Q), new Increment(R).addColumn(A, X, 2)))));
        same(2L, Bytes.toLong(done.getResult().value()));
        same(1, t.get(new Get(R)).size());
    }

    static void testRowMutationsAreAtomic() throws Exception {
        Table t = create("a", "b");
        refused(Exception.class, "does not exist", () -> t.mutateRow(RowMutations.of(
            List.of(new Put(R).addColumn(A, Q, X), new Put(R).addColumn(X, Q, X)))));
        same(false, t.exists(new Get(R)));
        t.mutateRow(RowMutations.of(List.of(grid(R), new Delete(R, 2))));
        same("aq3 ax3 bq3", keys(t.get(new Get(R).readAllVersions())));
    }

    static void testEachActionOfABatchHasItsOwnResult() throws Exception {
        Table t = create("a");
        t.put(new Put(X).addColumn(A, Q, X));
        Object[] results = new Object[5];
        List<Row> actions = List.of(new Put(A).addColumn(A, Q, A), new Put(B).addColumn(X, Q, B),
            new Put(R).addColumn(A, Q, R), new Get(X), new Increment(Q).addColumn(A, Q, 3));
        refused(RetriesExhaustedWithDetailsException.class, "1 action", () -> t.batch(actions, results));
        same(NoSuchColumnFamilyException.class, results[1].getClass());
        same(X, ((Result) results[3]).value());
        same(3L, Bytes.toLong(((Result) results[4]).value()));
        same("a q r x", rows(t, new Scan()));
    }

    /** HBase's Import sends a row's marker, and then the versions that it covers. */
    static void testABatchsPutsAndDeletesActAtOnce() throws Exception {
        Table t = create("a");
        t.put(new Put(B).addColumn(A, Q, 1, X));
        Object[] results = new Object[7];
        t.batch(List.of(new Delete(R, 200), new Put(B).addColumn(A, Q, 2, X), new Get(B),
            new Put(A).addColumn(A, Q, X), new Delete(B).addColumn(A, Q),
            new Put(R).addColumn(A, Q, 100, X), new Put(R).addColumn(A, X, 300, X)), results);
        same("aq1", keys((Result) results[2]));
        same("aq2", keys(t.get(new Get(B).readAllVersions())));
        same("ax300", keys(t.get(new Get(R).readAllVersions())));
        same("a b r", rows(t, new Scan()));
    }

    static void testADeletedVersionMakesRoomForAHigherPut() throws Exception {
        Table t = create("a");
        for (long version = 1; version <= 5; version++) {
            t.put(new Put(R).addColumn(A, Q, version, X));
        }
        t.mutateRow(RowMutations.of(
            List.of(new Put(R).addColumn(A, Q, 9, X), new Delete(R).addColumn(A, Q))));
        same("aq9 aq4 aq3 aq2 aq1", keys(t.get(new Get(R).readAllVersions())));
    }

    static void testAFailedActionLeavesTheRestOfItsRowSimultaneous() throws Exception {
        Table t = create("a");
        t.put(new Put(R).addColumn(A, X, 1, X));
        List<Row> actions = List.of(new Delete(R).addColumns(A, Q, 200),
            new Put(R).addColumn(X, Q, X), new Put(R).addColumn(A, Q, 100, X).addColumn(A, X, 2, X),
            new Delete(R).addColumn(A, X).addFamilyVersion(A, 7), new Put(R).addColumn(A, B, 7, X));
        refused(RetriesExhaustedWithDetailsException.class, "1 action",
            () -> t.batch(actions, new Object[5]));
        same("ax2", keys(t.get(new Get(R).readAllVersions())));
    }

    static void testCellTtl() throws Exception {
        Table t = create("a");
        long now = System.currentTimeMillis();
        t.put(new Put(A).addColumn(A, Q, now - 5000, X).setTTL(1000));
        t.put(new Put(B).addColumn(A, Q, now - 5000, X).setTTL(600_000));
        t.put(new Put(R).addColumn(A, Q, X).setTTL(50));
        Thread.sleep(100);
        same("b", rows(t, new Scan()));
    }

    static void testScanRanges() throws Exception {
        Table t = create("a");
        for (String row : "a b b\\x00 c d".split(" ")) {
            t.put(new Put(b(row)).addColumn(A, Q, X));
        }
        same("b b\\x00", rows(t, new Scan().withStartRow(B).withStopRow(b("c"))));
        same("b\\x00 c", rows(t, new Scan().withStartRow(B, false).withStopRow(b("c"), true)));
        same("c b\\x00", rows(t, new Scan().setReversed(true).withStartRow(b("c")).withStopRow(B)));
        same("b\\x00 b", rows(t,
            new Scan().setReversed(true).withStartRow(b("c"), false).withStopRow(B, true)));
        same("b", rows(t, new Scan().withStartRow(B).withStopRow(B, true)));
        same("d c b\\x00", rows(t, new Scan().setReversed(true).setLimit(3).setCaching(2)));
    }

    static void testPartialRows() throws Exception {
        Table t = create("a", "b");
        t.put(List.of(grid(A), grid(B)));
        same("a a b b", rows(t, new Scan().readAllVersions().setBatch(5)));
        same("a a a b b b", rows(t, new Scan().setMaxResultSize(1).setAllowPartialResults(true)));
        same("a a a", rows(t, new Scan().setMaxResultSize(1).setAllowPartialResults(true).setLimit(1)));
        same("aq3 ax3 bq3", keys(t.getScanner(new Scan().setMaxResultSize(1)).next()));
    }

    /** Every 50th row is wider than a page that is read ahead, and must still come whole. */
    static void testPagesThatAreReadAhead() throws Exception {
        Table t = create("a");
        List<Put> puts = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            byte[] value = new byte[i % 50 == 7 ? 300_000 : 5000];
            Arrays.fill(value, (byte) i);
            puts.add(new Put(new byte[] {(byte) i}).addColumn(A, Q, value).addColumn(A, X, value));
        }
        t.put(puts);
        for (Scan scan : List.of(new Scan(), new Scan().setAllowPartialResults(true),
            new Scan().setCaching(30), new Scan().setReversed(true))) {
            try (ResultScanner scanner = t.getScanner(scan)) {
                for (int i = 0; i < puts.size(); i++) {
                    Put put = puts.get(scan.isReversed() ? puts.size() - 1 - i : i);
                    Result result = scanner.next();
                    same(put.getRow(), result.getRow());
                    same(2, result.size());
                    same(CellUtil.cloneValue(put.get(A, X).get(0)), result.getValue(A, X));
                }
                same(null, scanner.next());
            }
        }
    }

    static void testCellsInsideMessages() throws Exception {
        Configuration conf = configuration();
        conf.set("hbase.client.rpc.codec", "");
        conf.set("hbase.client.default.rpc.codec", "");
        try (Connection plain = ConnectionFactory.createConnection(conf)) {
            Table t = plain.getTable(create("a", "b").getName());
            t.put(List.of(grid(A), grid(B)));
            same("aq3 ax3 bq3", keys(t.get(List.of(new Get(A), new Get(B)))[1]));
            same("a b", rows(t, new Scan().setMaxResultSize(1)));
        }
    }

    static void testConcurrentUpdatesAreNotLost() throws Exception {
        TableName name = create("a").getName();
        try (AsyncConnection other = ConnectionFactory.createAsyncConnection(configuration()).get()) {
            List<CompletableFuture<Long>> calls = new ArrayList<>();
            for (int i = 0; i < 300; i++) {
                calls.add(other.getTable(name).incrementColumnValue(R, A, Q, 1));
                connection.getTable(name).incrementColumnValue(R, A, Q, 1);
            }
            same(300L, calls.stream().map(CompletableFuture::join).distinct().count());
        }
        same(600L, connection.getTable(name).incrementColumnValue(R, A, Q, 0));
    }
}

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * `Differential HOST:PORT FIRST_SEED SEEDS CALLS` sends the same random calls to the HBase master
 * at that address and to the rowfs of -Dhbase, and compares every reply.
 */
public class Differential {
    static final int DIFFERENCES_SHOWN = 10;
    static final long REAL_TIME = 1_000_000;

    interface Call {
        Object on(Table table) throws Exception;
    }

    /** A server. Its own timestamps are shown as the number of the write that was running. */
    static class Side {
        final Connection connection;
        final TreeMap<Long, Integer> writes = new TreeMap<>();
        Table table;
        String trace;
        boolean isWriting;

        Side(String address) throws IOException {
            Configuration conf = Checks.configuration();
            conf.set("hbase.client.bootstrap.servers", address);
            conf.setInt("hbase.client.pause", 2);
            conf.setInt("hbase.client.retries.number", 2);
            connection = ConnectionFactory.createConnection(conf);
        }

        String show(Cell cell) {
            long time = cell.getTimestamp();
            return Bytes.toStringBinary(CellUtil.cloneRow(cell)) + "/"
                + Bytes.toString(CellUtil.cloneFamily(cell)) + ":"
                + Bytes.toStringBinary(CellUtil.cloneQualifier(cell)) + "@"
                + (time < REAL_TIME ? time : "#" + writes.floorEntry(time).getValue()) + "="
                + (CellUtil.isDelete(cell) ? cell.getType()
                                           : Bytes.toStringBinary(CellUtil.cloneValue(cell)));
        }

        String show(Object reply) {
            if (reply instanceof Cell) {
                return show((Cell) reply);
            } else if (reply instanceof List) {
                return ((List<?>) reply)
                    .stream()
                    .map(this::show)
                    .collect(Collectors.joining(" ", "[", "]"));
            } else if (reply instanceof Result) {
                Result result = (Result) reply;
                if (isWriting && !result.isEmpty()) {
                    // HBase returns the cells of a RowMutations out of order.
                    Arrays.sort(result.rawCells(), CellComparator.getInstance());
                }
                return result.getExists() != null ? "exists " + result.getExists()
                                                  : show(result.listCells());
            } else if (reply instanceof CheckAndMutateResult) {
                CheckAndMutateResult result = (CheckAndMutateResult) reply;
                return result.isSuccess() + " " + show(result.getResult());
            } else if (reply instanceof RetriesExhaustedWithDetailsException) {
                return show(((RetriesExhaustedWithDetailsException) reply).getCause(0));
            } else if (reply instanceof IOException) {
                // HBase lets clients retry what a filter throws, though it will fail again.
                return "throws "
                    + (reply instanceof DoNotRetryIOException ? reply.getClass()
                                                              : DoNotRetryIOException.class);
            }
            return reply == null ? "[]" : reply.toString();
        }

        String run(Call call, boolean isWrite) throws Exception {
            trace = "";
            isWriting = isWrite;
            if (isWrite) {
                Thread.sleep(2);
                writes.put(System.currentTimeMillis(), writes.size());
            }
            try {
                return show(call.on(table));
            } catch (IOException | AssertionError thrown) {
                StringWriter text = new StringWriter();
                thrown.printStackTrace(new PrintWriter(text));
                trace = text.toString();
                return show(thrown);
            }
        }
    }

    static Side hbase, rowfs;
    static String where;
    static int compared, withCells, differences, crashes;

    static boolean compare(Object request, boolean isWrite, Call call) throws Exception {
        String expected = hbase.run(call, isWrite);
        if (hbase.trace.contains("NullPointerException")) {
            crashes++;
            return true;
        }
        String actual = rowfs.run(call, isWrite);
        compared++;
        withCells += expected.contains("@") ? 1 : 0;
        if (expected.equals(actual)) {
            return true;
        }
        if (++differences <= DIFFERENCES_SHOWN) {
            int same = Arrays.mismatch(expected.toCharArray(), actual.toCharArray());
            System.out.printf("%s, call %d: %s%n  HBase: %s%n  rowfs: %s%n", where, compared,
                Requests.show(request), excerpt(expected, same, hbase),
                excerpt(actual, same, rowfs));
        }
        return false;
    }

    static String excerpt(String reply, int at, Side side) {
        return reply.substring(Math.max(0, at - 80), Math.min(reply.length(), at + 160)) + " "
            + side.trace.lines().limit(2).collect(Collectors.joining());
    }

    /** The client fills in and reorders what it is given, but does so alike for both servers. */
    static Object send(Table table, Row action) throws IOException {
        if (action instanceof Get) {
            return table.get((Get) action);
        } else if (action instanceof Put) {
            table.put((Put) action);
        } else if (action instanceof Delete) {
            table.delete((Delete) action);
        } else if (action instanceof Increment) {
            return table.increment((Increment) action);
        } else if (action instanceof Append) {
            return table.append((Append) action);
        } else if (action instanceof RowMutations) {
            return table.mutateRow((RowMutations) action);
        } else {
            return table.checkAndMutate((CheckAndMutate) action);
        }
        return null;
    }

    static Object sendBatch(Table table, List<Row> actions) throws Exception {
        Object[] results = new Object[actions.size()];
        try {
            table.batch(actions, results);
        } catch (RetriesExhaustedWithDetailsException someFailed) {
            // Each failure is also among the results.
        }
        return Arrays.asList(results);
    }

    /** A server may cut partial results where it likes, so those are compared as one list. */
    static Object sendScan(Table table, Scan scan) throws IOException {
        List<Object> parts = new ArrayList<>();
        try (ResultScanner scanner = table.getScanner(new Scan(scan))) {
            for (Result result; (result = scanner.next()) != null;) {
                parts.addAll(scan.getAllowPartialResults() ? result.listCells() : List.of(result));
            }
        }
        return parts;
    }

    static boolean call(Row action) throws Exception {
        return compare(action, !(action instanceof Get), table -> send(table, action));
    }

    static boolean call(Scan scan) throws Exception {
        return compare(scan, false, table -> sendScan(table, scan));
    }

    /** So that a wrong write is reported as such, and not by some later read. */
    static boolean checkRows(Object request, List<? extends Row> actions) throws Exception {
        List<Get> gets = new ArrayList<>();
        for (Row action : actions) {
            gets.add(new Get(action.getRow()).readAllVersions());
        }
        return compare(
            List.of("the rows after", request), false, table -> Arrays.asList(table.get(gets)));
    }

    static void useNewTable(String kind, long seed, boolean hasHistory, int... versions)
        throws IOException {
        boolean isRaw = kind.equals("raw");
        TableName name = TableName.valueOf("differential_" + kind + "_" + seed);
        TableDescriptorBuilder table = TableDescriptorBuilder.newBuilder(name);
        for (int i = 0; i < versions.length; i++) {
            table.setColumnFamily(
                ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(Dice.FAMILIES[i]))
                    .setMaxVersions(versions[i])
                    .setNewVersionBehavior(hasHistory)
                    .setKeepDeletedCells(
                        isRaw && i == 0 ? KeepDeletedCells.TRUE : KeepDeletedCells.FALSE)
                    .build());
        }
        if (isRaw) {
            table.setMemStoreFlushSize(64 << 20);
        }
        where = "seed " + seed + ", " + kind;
        for (Side side : List.of(hbase, rowfs)) {
            side.connection.getAdmin().createTable(
                table.build(), Bytes.toByteArrays(new String[] {"c", "cca"}));
            side.table = side.connection.getTable(name);
        }
    }

    static void dropTables() throws IOException {
        Admin admin = hbase.connection.getAdmin();
        for (TableName name : admin.listTableNames(Pattern.compile("differential_.*"))) {
            admin.disableTable(name);
            admin.deleteTable(name);
        }
    }

    /**
     * Every kind of call. It stops once the tables differ, since all else would follow from that.
     */
    static void compareHistories(long seed, int calls) throws Exception {
        Dice dice = new Dice(seed);
        RandomCalls random = new RandomCalls(dice, true);
        boolean isSame = true;

        useNewTable("history", seed, true, 1, 2, 4);
        for (int i = 0; isSame && i < calls; i++) {
            int kind = dice.nextInt(10);
            if (kind < 4) {
                Row action = random.write(dice.row(), true);
                isSame = random.mayCountTwice(List.of(action))
                    || call(action) & checkRows(action, List.of(action));
            } else if (kind < 5) {
                List<Row> batch = random.batch();
                isSame = random.mayCountTwice(batch)
                    || compare(batch, true, table -> sendBatch(table, batch))
                        & checkRows(batch, batch);
            } else if (kind < 7) {
                call(random.get(dice.row(), true));
            } else {
                call(random.scan());
            }
        }
    }

    /** Neither server flushes, so both still have every marker and every version. */
    static void compareRawScans(long seed, int calls) throws Exception {
        Dice dice = new Dice(seed);
        RandomCalls random = new RandomCalls(dice, true);
        boolean isSame = true;

        useNewTable("raw", seed, true, 1000, 1000, 1000);
        for (int i = 0; isSame && i < calls; i++) {
            if (dice.oneIn(2)) {
                Row action = random.write(dice.row(), false);
                Get row = new Get(action.getRow()).readAllVersions();
                isSame = call(action) & compare(List.of("the raw row after", action), false,
                    table -> sendScan(table, new Scan(row).setRaw(true)));
            } else {
                // A family's markers are several versions of the empty qualifier.
                Scan scan = random.scan();
                boolean countsColumns = Requests.show(scan).matches(".*Column(Pagination|Count).*");
                call(scan.setRaw(!dice.oneIn(3) && !countsColumns));
            }
        }
    }

    /** Filters on HBase's default families, with room for every version. */
    static void compareFilters(long seed, int calls) throws Exception {
        Dice dice = new Dice(seed);
        RandomCalls random = new RandomCalls(dice, false);

        useNewTable("filters", seed, false, 5, 5, 5);
        List<Row> puts = dice.several(60, 200, () -> random.put(dice.row(), false));
        compare("puts", true, table -> sendBatch(table, puts));
        for (int i = 0; i < calls; i++) {
            if (dice.oneIn(4)) {
                call(random.get(dice.row(), true));
            } else {
                call(random.scan());
            }
        }

        RandomPatterns patterns = new RandomPatterns(dice);
        byte[] narrow = Bytes.toBytes("f");
        byte[] wide = Bytes.toBytes("g");
        Put texts = new Put(Bytes.toBytes("texts"), 1);
        for (int i = 0; i < 150; i++) {
            byte[] text = patterns.text();
            texts.addColumn(
                Bytes.contains(text, (byte) 0xF0) ? wide : narrow, Bytes.toBytes("" + i), text);
        }
        call(texts);
        for (int i = 0; i < calls; i++) {
            ByteArrayComparable pattern = patterns.comparator();
            Get get =
                new Get(texts.getRow()).setFilter(new ValueFilter(CompareOperator.EQUAL, pattern));
            call(RandomPatterns.maySplitCharacters(pattern) ? get.addFamily(narrow) : get);
        }
    }

    public static void main(String[] arguments) throws Exception {
        long first = Long.parseLong(arguments[1]);
        int calls = Integer.parseInt(arguments[3]);

        hbase = new Side(arguments[0]);
        rowfs = new Side(System.getProperty("hbase"));
        dropTables();
        for (long seed = first; seed < first + Long.parseLong(arguments[2]); seed++) {
            try {
                compareHistories(seed, calls);
                compareRawScans(seed, calls / 2);
                compareFilters(seed, calls);
            } finally {
                dropTables();
            }
        }
        System.out.printf("compared=%d with_cells=%d hbase_crashed=%d different=%d%n", compared,
            withCells, crashes, differences);
        System.exit(differences == 0 ? 0 : 1);
    }
}

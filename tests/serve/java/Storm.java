import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Writers, scanners, an administrator and the mount all work at once, until the server ends under
 * them. Each line of input starts a round. "running" says that every worker has taken as many steps
 * as the argument says, and "stopped" that all have noticed the end.
 */
class Storm extends Checks {
    static final byte[] D = b("d"), Q = b("q");
    static final TableName STORM = TableName.valueOf("storm"), DOOMED = TableName.valueOf("doomed");
    static final int FIXED_ROWS = 200, STEP_MS_MAX = 120_000;
    static final Path MNT = Path.of(System.getProperty("mnt"));

    /** It retries nothing, so a write that fails was sent at most once. */
    static Connection once;

    interface Step {
        void take(long number) throws Exception;
    }

    static class Worker extends Thread {
        final Step step;
        final AtomicLong done = new AtomicLong();
        final long first;
        volatile long stepStarted = System.currentTimeMillis();
        volatile Throwable failure;

        Worker(String name, long first, Step step) {
            super(name);
            this.step = step;
            this.first = first;
            done.set(first);
            setDaemon(true);
        }

        public void run() {
            try {
                for (;; done.incrementAndGet()) {
                    stepStarted = System.currentTimeMillis();
                    step.take(done.get());
                }
            } catch (Throwable thrown) {
                failure = thrown;
            }
        }
    }

    /** A kind of write, and how many of its steps the table shows. */
    record Ledger(Step write, Callable<Long> stored) {}

    static byte[] key(String kind, long number) {
        return b(String.format("%s-%08d", kind, number));
    }

    static Put put(byte[] row, long value) {
        return new Put(row).addColumn(D, Q, Bytes.toBytes(value));
    }

    static Table writer() throws IOException {
        return once.getTable(STORM);
    }

    static Result get(String row) throws IOException {
        return connection.getTable(STORM).get(new Get(b(row)));
    }

    static long number(String row) throws IOException {
        Result result = get(row);
        return result.isEmpty() ? 0 : Bytes.toLong(result.value());
    }

    /** The rows must be numbered from 0, without a gap. */
    static long countRows(String kind) throws IOException {
        long count = 0;
        Scan scan = new Scan().setStartStopRowForPrefixScan(b(kind + "-"));
        for (Result result : connection.getTable(STORM).getScanner(scan)) {
            same(key(kind, count++), result.getRow());
        }
        return count;
    }

    static void putBatch(long n) throws IOException {
        List<Put> puts = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            puts.add(new Put(b("batch")).addColumn(D, b("q" + i), Bytes.toBytes(n + 1)));
        }
        writer().put(puts);
    }

    static long leastOfBatch() throws IOException {
        Cell[] cells = get("batch").rawCells();
        return Arrays.stream(cells)
            .map(CellUtil::cloneValue)
            .mapToLong(Bytes::toLong)
            .min()
            .orElse(0);
    }

    static void swap(long n) throws IOException {
        CheckAndMutate.Builder row = CheckAndMutate.newBuilder(b("swap"));
        row = n == 0 ? row.ifNotExists(D, Q) : row.ifEquals(D, Q, Bytes.toBytes(n));
        same(true, writer().checkAndMutate(row.build(put(b("swap"), n + 1))).isSuccess());
    }

    static void move(long n) throws IOException {
        byte[] row = b("move"), next = Bytes.toBytes(n + 1);
        writer().mutateRow(RowMutations.of(List.of(new Put(row).addColumn(D, next, next),
            new Delete(row).addColumns(D, Bytes.toBytes(n)))));
    }

    static long moved() throws IOException {
        same(true, get("move").size() <= 1);
        return number("move");
    }

    /** Even steps put a cell and count, and odd ones delete it, in each of the ways in turn. */
    static void putOrDelete(long n) throws Exception {
        byte[] row = key("gone", n / 2);
        Delete[] ways = {new Delete(row), new Delete(row).addFamily(D),
            new Delete(row).addColumn(D, Q), new Delete(row).addColumns(D, Q),
            new Delete(row).addFamilyVersion(D, 7)};
        if (n % 2 == 1) {
            writer().delete(ways[(int) (n / 2 % ways.length)]);
        } else {
            MultiRow.putAll(writer(), new Put(row, 7).addColumn(D, Q, Q), put(b("deletes"), n + 1));
        }
    }

    static long putsAndDeletes() throws Exception {
        long puts = number("deletes");
        String left = Data.rows(
            connection.getTable(STORM), new Scan().setStartStopRowForPrefixScan(b("gone")));
        if (left.isEmpty()) {
            return puts == 0 ? 0 : puts + 1;
        }
        same(Bytes.toString(key("gone", puts / 2)), left);
        return puts;
    }

    static Map<String, Ledger> ledgers() {
        return Map.of("put",
            new Ledger(n -> writer().put(put(key("put", n), n)), () -> countRows("put")), "batch",
            new Ledger(Storm::putBatch, Storm::leastOfBatch), "increment",
            new Ledger(n
                -> same(n + 1, writer().incrementColumnValue(b("increment"), D, Q, 1)),
                () -> number("increment")),
            "append",
            new Ledger(n
                -> writer().append(new Append(b("append")).addColumn(D, Q, Q)),
                () -> get("append").isEmpty() ? 0 : (long) get("append").value().length),
            "swap", new Ledger(Storm::swap, () -> number("swap")), "move",
            new Ledger(Storm::move, Storm::moved), "delete",
            new Ledger(Storm::putOrDelete, Storm::putsAndDeletes), "mount",
            new Ledger(n -> batchInMount("storm", "incr64 increment/d:r"), Storm::countedInMount));
    }

    static void batchInMount(String table, String line) throws IOException {
        Files.writeString(MNT.resolve(table + "/.batch"), line + "\n", StandardOpenOption.WRITE);
    }

    static long countedInMount() throws IOException {
        byte[] value = get("increment").getValue(D, b("r"));
        return value == null ? 0 : Bytes.toLong(value);
    }

    /**
     * Small pages, so that the server reads ahead. Some scans pause past the lease, or are left
     * open.
     */
    static void scanFixedRows(long n, Filter filter) throws Exception {
        boolean reversed = n % 2 == 1;
        byte[] first = key("fixed", 0), last = key("fixed", FIXED_ROWS - 1);
        Scan scan = new Scan()
                        .withStartRow(reversed ? last : first)
                        .withStopRow(reversed ? first : last, true)
                        .setReversed(reversed)
                        .setMaxResultSize(8000)
                        .setFilter(filter);
        int count = 0;
        for (Result result : connection.getTable(STORM).getScanner(scan)) {
            same(key("fixed", reversed ? FIXED_ROWS - 1 - count : count), result.getRow());
            if (++count == 20 && n % 5 == 3) {
                Thread.sleep(300);
            } else if (count == 20 && n % 5 == 4) {
                return;
            }
        }
        same(FIXED_ROWS, count);
    }

    static void administer(long n) throws Exception {
        List<RegionInfo> regions = admin.getRegions(STORM);
        byte[] point = key("fixed", n * 37 % FIXED_ROWS);
        if (regions.size() > 3) {
            int at = (int) (n % (regions.size() - 1));
            byte[][] pair = {regions.get(at).getEncodedNameAsBytes(),
                regions.get(at + 1).getEncodedNameAsBytes()};
            admin.mergeRegionsAsync(pair, false).get();
        } else if (regions.stream().noneMatch(
                       region -> Bytes.equals(point, region.getStartKey()))) {
            admin.split(STORM, point);
        }
        admin.modifyColumnFamily(
            STORM, ColumnFamilyDescriptorBuilder.newBuilder(D).setBlocksize(1024 << n % 3).build());
        admin.flush(STORM);
        admin.majorCompact(STORM);
        admin.getRegionMetrics(admin.getMaster());
    }

    static TableDescriptor describe(TableName name) {
        return TableDescriptorBuilder.newBuilder(name)
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of(D))
            .build();
    }

    static void replaceDoomed(long n) throws Exception {
        if (admin.tableExists(DOOMED)) {
            if (admin.isTableEnabled(DOOMED)) {
                admin.disableTable(DOOMED);
            }
            admin.deleteTable(DOOMED);
        }
        admin.deleteSnapshots(java.util.regex.Pattern.compile(".*"));
        admin.createTable(describe(DOOMED));
        admin.addColumnFamily(DOOMED, ColumnFamilyDescriptorBuilder.of("e"));
        admin.snapshot("early", DOOMED);
        admin.deleteColumnFamily(DOOMED, b("e"));
        admin.disableTable(DOOMED);
        admin.restoreSnapshot("early");
        admin.truncateTable(DOOMED, n % 2 == 0);
    }

    /** A call on a table that is being replaced may fail, but only as it would in HBase. */
    static void useDoomed(long n) throws Exception {
        try (Table table = connection.getTable(DOOMED)) {
            table.put(put(key("row", n), n));
            table.get(new Get(Q).addFamily(D));
            table.increment(new Increment(Q).addColumn(b("e"), Q, 1));
            table.getScanner(new Scan().setCaching(1)).next(5);
        } catch (TableNotFoundException | TableNotEnabledException | NoSuchColumnFamilyException
            | NotServingRegionException expected) {
            once.getTable(STORM).exists(new Get(Q));
        }
    }

    static void createTable() throws IOException {
        admin.createTable(describe(STORM));
        List<Put> puts = new ArrayList<>();
        for (int i = 0; i < FIXED_ROWS; i++) {
            puts.add(new Put(key("fixed", i)).addColumn(D, Q, new byte[500]));
        }
        connection.getTable(STORM).put(puts);
    }

    /** Only the write that was in flight may or may not have been stored. */
    static List<Worker> hire(List<Worker> previous) throws Exception {
        List<Worker> workers = new ArrayList<>();
        for (Map.Entry<String, Ledger> ledger : ledgers().entrySet()) {
            String name = ledger.getKey();
            long stored = ledger.getValue().stored().call();
            long acknowledged = previous.stream()
                                    .filter(old -> old.getName().equals(name))
                                    .mapToLong(old -> old.done.get())
                                    .sum();
            if (stored != acknowledged + 1) {
                same(name + " " + acknowledged, name + " " + stored);
            }
            workers.add(new Worker(name, stored, ledger.getValue().write()));
        }
        Filter regex = new RowFilter(CompareOperator.EQUAL, new RegexStringComparator("^f.*\\d$"));
        workers.add(new Worker("scan", 0, n -> scanFixedRows(n, null)));
        workers.add(new Worker("filter", 0, n -> scanFixedRows(n, regex)));
        workers.add(new Worker("administer", 0, Storm::administer));
        workers.add(new Worker("replace", 0, Storm::replaceDoomed));
        workers.add(new Worker("use", 0, Storm::useDoomed));
        return workers;
    }

    static void awaitProgress(List<Worker> workers, int steps) throws InterruptedException {
        while (workers.stream().anyMatch(each -> each.done.get() < each.first + steps)) {
            Thread.sleep(10);
            for (Worker worker : workers) {
                if (worker.failure != null) {
                    throw new AssertionError(worker.getName(), worker.failure);
                } else if (System.currentTimeMillis() - worker.stepStarted > STEP_MS_MAX) {
                    throw new AssertionError(worker.getName() + " is stuck");
                }
            }
        }
    }

    /** An Admin would poll a server that has gone for ten minutes. */
    static void awaitEnd(List<Worker> workers) throws InterruptedException {
        for (Worker worker : workers) {
            for (worker.join(500); worker.isAlive(); worker.join(500)) {
                if (workers.stream().anyMatch(each -> each.failure != null)) {
                    worker.interrupt();
                }
            }
            if (worker.failure instanceof AssertionError) {
                throw new AssertionError(worker.getName(), worker.failure);
            }
        }
    }

    static Connection connect(int retries) throws IOException {
        Configuration conf = configuration();
        conf.setInt("hbase.client.pause", 1);
        conf.setInt("hbase.client.retries.number", retries);
        return ConnectionFactory.createConnection(conf);
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        List<Worker> workers = List.of();

        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> {
            thrown.printStackTrace(System.out);
            System.exit(1);
        });
        while (input.readLine() != null) {
            connection = connect(8);
            once = connect(1);
            admin = connection.getAdmin();
            if (workers.isEmpty()) {
                createTable();
            }
            workers = hire(workers);
            workers.forEach(Thread::start);
            awaitProgress(workers, Integer.parseInt(arguments[0]));
            System.out.println("running");
            awaitEnd(workers);
            connection.close();
            once.close();
            System.out.println("stopped");
        }
    }
}

import java.io.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * The client of tests/bench/bench_serve_growth.py. The line "ADDRESS CASE COUNT" prepares a case,
 * and an empty line runs it. Each is answered with an empty line. Every case checks its own result.
 */
class Growth extends Checks {
    static final TableName NAME = TableName.valueOf("t");
    static final byte[] R = b("r"), D = b("d"), Q = b("q"), V = b("v");
    static Table table;

    static byte[] key(int number) {
        return Bytes.toBytes(String.format("k%08d", number));
    }

    static <T> List<T> list(int count, IntFunction<T> make) {
        return IntStream.range(0, count).mapToObj(make).toList();
    }

    static ColumnFamilyDescriptorBuilder family() {
        return ColumnFamilyDescriptorBuilder.newBuilder(D).setMaxVersions(Integer.MAX_VALUE);
    }

    static void open(ColumnFamilyDescriptorBuilder family, int regions) throws IOException {
        TableDescriptor described =
            TableDescriptorBuilder.newBuilder(NAME).setColumnFamily(family.build()).build();
        if (regions == 1) {
            admin.createTable(described);
        } else {
            admin.createTable(described, list(regions - 1, i -> key(i + 1)).toArray(byte[][]::new));
        }
        table = connection.getTable(NAME);
    }

    static Put columns(int count, long timestamp) {
        Put put = new Put(R);
        IntStream.range(0, count).forEach(i -> put.addColumn(D, key(i), timestamp, Bytes.toBytes(1L)));
        return put;
    }

    static Put versions(int count) {
        Put put = new Put(R);
        IntStream.range(0, count).forEach(i -> put.addColumn(D, Q, i, V));
        return put;
    }

    static void withOneRow(Put put) throws IOException {
        open(family(), 1);
        table.put(put);
    }

    static void withRows(int count, int regions) throws IOException {
        open(family(), regions);
        table.put(list(count, i -> new Put(key(i)).addColumn(D, Q, V)));
    }

    static int cells(Scan scan) throws IOException {
        int count = 0;
        try (ResultScanner scanner = table.getScanner(scan.readAllVersions())) {
            for (Result row : scanner) {
                count += row.size();
            }
        }
        return count;
    }

    static Action batch(List<? extends Row> actions, int cellsLeft) {
        return () -> {
            table.batch(actions, new Object[actions.size()]);
            same(cellsLeft, cells(new Scan()));
        };
    }

    static Action filter(Filter filter, int cells) {
        return () -> same(cells, cells(new Scan().setFilter(filter)));
    }

    static Action replaceColumns(int count, KeepDeletedCells keeping) throws IOException {
        open(family().setKeepDeletedCells(keeping), 1);
        table.put(columns(count, 1));
        Delete older = new Delete(R);
        IntStream.range(0, count).forEach(i -> older.addColumns(D, key(i), i % 2 + 1));
        return batch(List.of(older, columns(count, 2)), count / 2);
    }

    static Action columnsReplaced(int count) throws IOException {
        return replaceColumns(count, KeepDeletedCells.FALSE);
    }

    static Action keptColumnsReplaced(int count) throws IOException {
        return replaceColumns(count, KeepDeletedCells.TRUE);
    }

    static Action columnsDeleted(int count) throws IOException {
        withOneRow(columns(count, 1));
        return batch(list(count, i -> new Delete(R).addColumns(D, key(i))), 0);
    }

    static Action columnsNamed(int count) throws IOException {
        withOneRow(columns(count, 1));
        Scan scan = new Scan();
        IntStream.range(0, count).forEach(i -> scan.addColumn(D, key(i)));
        return () -> same(count, cells(scan));
    }

    static Action columnsIncremented(int count) throws IOException {
        withOneRow(columns(count, 1));
        Increment increment = new Increment(R);
        IntStream.range(0, count).forEach(i -> increment.addColumn(D, key(i), 1));
        return batch(List.of(increment), 2 * count);
    }

    static Action columnsUnderACondition(int count) throws IOException {
        withOneRow(columns(count, 1));
        Filter isThere = new SingleColumnValueFilter(D, key(0), CompareOperator.NOT_EQUAL, V);
        Put put = columns(count, 2);
        return batch(List.of(CheckAndMutate.newBuilder(R).ifMatches(isThere).build(put)), 2 * count);
    }

    static Action columnPrefixes(int count) throws IOException {
        withOneRow(columns(2 * count, 1));
        byte[][] prefixes = list(count, i -> key(2 * i)).toArray(byte[][]::new);
        return filter(new MultipleColumnPrefixFilter(prefixes), count);
    }

    static Action versionsPut(int count) throws IOException {
        open(family(), 1);
        return batch(List.of(versions(count)), count);
    }

    static Action versionsPushedOut(int count) throws IOException {
        open(family().setMaxVersions(3), 1);
        return batch(List.of(versions(count)), 3);
    }

    static Action versionsDeleted(int count) throws IOException {
        withOneRow(versions(count));
        return batch(list(count, i -> new Delete(R).addColumn(D, Q, i)), 0);
    }

    static Action versionsDeletedFromTheNewest(int count) throws IOException {
        withOneRow(versions(count + 1));
        Delete delete = new Delete(R);
        IntStream.range(0, count).forEach(i -> delete.addColumn(D, Q));
        return batch(List.of(delete), 1);
    }

    static Action versionsDeletedUpToATime(int count) throws IOException {
        withOneRow(versions(count + 1));
        return batch(List.of(new Delete(R, count - 1)), 1);
    }

    static Action versionsFiltered(int count) throws IOException {
        withOneRow(versions(2 * count));
        return filter(new TimestampsFilter(list(count, i -> 2L * i), true), count);
    }

    static Action incrementsOfOneCell(int count) throws IOException {
        open(family().setMaxVersions(1), 1);
        return batch(list(count, i -> new Increment(R).addColumn(D, Q, 1)), 1);
    }

    static Action rowsReplaced(int count) throws IOException {
        withRows(count, 1);
        List<Row> actions = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            actions.add(new Delete(key(i)));
            actions.add(new Put(key(i)).addColumn(D, Q, Long.MAX_VALUE / 4, V));
        }
        return batch(actions, count);
    }

    static Action rowRanges(int count) throws IOException {
        withRows(2 * count, 1);
        return filter(new MultiRowRangeFilter(new ArrayList<>(list(count,
            i -> new MultiRowRangeFilter.RowRange(key(2 * i), true, key(2 * i + 1), false)))), count);
    }

    static Action deletedRowsScannedRaw(int count) throws IOException {
        withRows(count, 1);
        table.delete(new ArrayList<>(list(count, i -> new Delete(key(i)))));
        return () -> same(2 * count, cells(new Scan().setRaw(true)));
    }

    static Action regionsCreated(int count) {
        return () -> {
            open(family(), count);
            same(count, admin.getRegions(NAME).size());
        };
    }

    static Action regionsScanned(int count) throws IOException {
        withRows(count, count);
        connection.clearRegionLocationCache();
        return () -> same(count, cells(new Scan()));
    }

    static Action tablesLocated(int count) throws IOException {
        List<TableName> names = list(count, i -> TableName.valueOf(key(i)));
        for (TableName name : names) {
            admin.createTable(
                TableDescriptorBuilder.newBuilder(name).setColumnFamily(family().build()).build());
        }
        connection.clearRegionLocationCache();
        return () -> {
            for (TableName name : names) {
                same(false, connection.getTable(name).exists(new Get(R)));
            }
        };
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));

        try {
            for (String line; (line = lines.readLine()) != null;) {
                String[] words = line.split(" ");
                Method prepare = Growth.class.getDeclaredMethod(words[1], int.class);

                connection = Workloads.connect(words[0], 0);
                admin = connection.getAdmin();
                Action action = (Action) prepare.invoke(null, Integer.parseInt(words[2]));
                System.out.println();
                lines.readLine();
                action.run();
                connection.close();
                System.out.println();
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        System.exit(0);
    }
}

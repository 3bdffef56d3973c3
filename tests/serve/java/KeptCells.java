import java.util.*;
import java.util.stream.Collectors;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;

/** KEEP_DELETED_CELLS, which the family a has and b does not. */
class KeptCells extends Data {
    static Table table() throws Exception {
        TableName name = TableName.valueOf(testName);
        admin.createTable(TableDescriptorBuilder.newBuilder(name)
            .setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(A).setMaxVersions(100)
                .setKeepDeletedCells(KeepDeletedCells.TRUE).build())
            .setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(B).setMaxVersions(100).build())
            .build());
        return connection.getTable(name);
    }

    static String before(Table table, long end) throws Exception {
        return keys(table.get(new Get(R).readAllVersions().setTimeRange(0, end)));
    }

    static void testADeleteInThePast() throws Exception {
        Table t = table();
        t.put(grid(R));
        t.delete(new Delete(R, 2));
        same("aq1 ax1", before(t, 2));
        same("", before(t, 3));
        same("aq3 ax3 bq3", before(t, Long.MAX_VALUE));
    }

    static void testADeleteThatSparesTheFuture() throws Exception {
        Table t = table();
        t.put(new Put(R).addColumn(A, Q, 1, X).addColumn(A, Q, FUTURE, b("later")));
        t.delete(new Delete(R));
        same("aq1", before(t, 2));
        same("aq" + FUTURE, before(t, Long.MAX_VALUE));
        same(b("later"), t.get(new Get(R)).value());

        t.delete(new Delete(R, FUTURE + 5));
        t.delete(new Delete(R));
        same("aq" + FUTURE, before(t, FUTURE + 5));
        same("", before(t, FUTURE + 6));
    }

    static void testPutsAndDeletesInOneCall() throws Exception {
        Table t = table();
        t.mutateRow(RowMutations.of(List.of(
            new Delete(R).addFamily(A, 5), grid(R), new Delete(R).addColumn(A, Q, 2))));
        same("aq3 aq1 ax3 ax2 ax1 bq3 bq2 bq1", before(t, 5));
        same("bq3 bq2 bq1", before(t, 6));
    }

    static void testATimeRangeForEachFamily() throws Exception {
        Table t = table();
        t.put(grid(R));
        t.delete(new Delete(R).addFamily(A));
        same("aq2 ax2", keys(t.get(new Get(R).addFamily(A).setColumnFamilyTimeRange(A, 0, 3))));
        same("aq2 ax2 bq1",
            keys(t.get(new Get(R).setTimeRange(0, 3).setColumnFamilyTimeRange(B, 0, 2))));
        same("bq1", keys(t.get(new Get(R).setColumnFamilyTimeRange(B, 0, 2))));
        same("aq2 ax2 bq3", keys(t.get(new Get(R).setColumnFamilyTimeRange(A, 0, 3))));
    }

    static void testAKeptVersionCanBeDeletedAlone() throws Exception {
        Table t = table();
        t.put(grid(R));
        t.delete(new Delete(R).addFamily(A, 5));
        t.put(new Put(R).addColumn(A, Q, 2, X));
        t.delete(new Delete(R).addColumn(A, Q, 2).addFamilyVersion(A, 1));
        same("ax2 bq2 bq1", before(t, 3));
        admin.flush(t.getName());
        admin.majorCompact(t.getName());
        same("aq3 ax3 ax2 bq3 bq2 bq1", before(t, 4));
    }

    /** HBase's rule: a marker hides the earlier puts up to its timestamp, if it is in the range. */
    static void testRandomDeletesFollowTheRule() throws Exception {
        Table t = table();
        Random random = new Random(1);
        for (int round = 0; round < 8; round++) {
            byte[] row = b("r" + round);
            TreeMap<Long, Long> deletedAt = new TreeMap<>(Comparator.reverseOrder());
            for (int step = 0; step < 30; step++) {
                long time = random.nextInt(30);
                if (random.nextInt(3) > 0) {
                    t.put(new Put(row).addColumn(A, Q, time, b("v" + time)));
                    deletedAt.put(time, Long.MAX_VALUE);
                } else if (random.nextInt(3) == 0) {
                    t.delete(random.nextBoolean() ? new Delete(row).addColumn(A, Q, time)
                                                  : new Delete(row).addFamilyVersion(A, time));
                    deletedAt.remove(time);
                } else {
                    t.delete(List.of(new Delete(row, time), new Delete(row).addFamily(A, time),
                        new Delete(row).addColumns(A, Q, time)).get(random.nextInt(3)));
                    deletedAt.tailMap(time).replaceAll((version, at) -> Math.min(at, time));
                }
                if (random.nextInt(20) == 0) {
                    admin.flush(t.getName());
                }
                long end = 1 + random.nextInt(32);
                Result result = t.get(new Get(row).readAllVersions().setTimeRange(0, end));
                same(deletedAt.keySet().stream().filter(v -> v < end && deletedAt.get(v) >= end)
                    .map(v -> "aq" + v).collect(Collectors.joining(" ")), keys(result));
                for (Cell cell : result.getColumnCells(A, Q)) {
                    same(b("v" + cell.getTimestamp()), CellUtil.cloneValue(cell));
                }
            }
        }
    }
}

import java.util.*;
import org.apache.hadoop.hbase.client.*;

/** Batches whose replies do not fit in one, so that the client must ask for the rest. */
class LargeBatches extends Checks {
    static final byte[] R = b("r"), D = b("d"), Q = b("q");
    static final int BYTES = 5 << 20, COUNT = 25;

    static Table withLargeCell() throws Exception {
        Table table = create("d");
        table.put(new Put(R).addColumn(D, Q, new byte[BYTES]));
        return table;
    }

    static void testGets() throws Exception {
        Table table = withLargeCell();
        List<Get> gets = new ArrayList<>();
        for (int i = 0; i < COUNT; i++) {
            gets.add(new Get(R));
        }
        for (Result result : table.get(gets)) {
            same(BYTES, result.value().length);
        }
        try (AsyncConnection async =
                 ConnectionFactory.createAsyncConnection(configuration()).get()) {
            for (Result result : async.getTable(table.getName()).getAll(gets).get()) {
                same(BYTES, result.value().length);
            }
        }
    }

    static void testEachAppendIsAppliedOnce() throws Exception {
        Table table = withLargeCell();
        List<Row> appends = new ArrayList<>();
        for (int i = 0; i < COUNT; i++) {
            appends.add(new Append(R).addColumn(D, Q, Q));
        }
        for (int i = 0; i < 3; i++) {
            appends.add(CheckAndMutate.newBuilder(R).ifNotExists(D, R).build(
                new Append(R).addColumn(D, Q, Q)));
        }
        table.batch(appends, new Object[appends.size()]);
        same(BYTES + appends.size(), table.get(new Get(R)).value().length);
    }
}

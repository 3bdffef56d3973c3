import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint;
import org.apache.hadoop.hbase.protobuf.ProtobufUtil;
import org.apache.hadoop.hbase.protobuf.generated.ClientProtos.MutationProto.MutationType;
import org.apache.hadoop.hbase.protobuf.generated.MultiRowMutationProtos.*;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;

/** What HBase's own tests of MultiRowMutationEndpoint leave out. */
class MultiRow extends Checks {
    static void putAll(Table table, Put... puts) throws Exception {
        MutateRowsRequest.Builder request = MutateRowsRequest.newBuilder();
        for (Put put : puts) {
            request.addMutationRequest(ProtobufUtil.toMutation(MutationType.PUT, put));
        }
        MultiRowMutationService.newBlockingStub(table.coprocessorService(puts[0].getRow()))
            .mutateRows(null, request.build());
    }

    static void putBoth(Table table, String secondFamily) throws Exception {
        putAll(table, new Put(b("a")).addColumn(b("f"), b("q"), b("1")),
            new Put(b("z")).addColumn(b(secondFamily), b("q"), b("2")));
    }

    static void testAllOrNoneAcrossRegions() throws Exception {
        TableName name = TableName.valueOf(testName);
        String endpoint = MultiRowMutationEndpoint.class.getName();
        admin.createTable(TableDescriptorBuilder.newBuilder(name).setCoprocessor(endpoint)
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of("f")).build(), new byte[][] {b("m")});
        same(true, admin.getDescriptor(name).hasCoprocessor(endpoint));

        Table table = connection.getTable(name);
        refused(NoSuchColumnFamilyException.class, "missing", () -> putBoth(table, "missing"));
        same("", Data.rows(table, new Scan()));
        putBoth(table, "f");
        same("a z", Data.rows(table, new Scan()));
    }
}

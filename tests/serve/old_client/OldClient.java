import static org.apache.hadoop.hbase.filter.CompareFilter.CompareOp.EQUAL;

import java.io.IOException;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;

/** `OldClient ZOOKEEPER` prints what it sees, through calls that all releases from 1.2 have. */
public class OldClient {
    static final TableName NAME = TableName.valueOf("n:t");
    static final byte[] D = b("d"), Q = b("q");

    static byte[] b(String text) {
        return text.getBytes();
    }

    static String text(Result row) {
        StringJoiner cells = new StringJoiner(",");
        for (Cell cell : row.rawCells()) {
            cells.add(new String(row.getRow()) + "/" + new String(CellUtil.cloneQualifier(cell))
                + "=" + new String(CellUtil.cloneValue(cell)));
        }
        return cells.toString();
    }

    static List<String> rows(Table table, Scan scan) throws IOException {
        List<String> rows = new ArrayList<>();
        table.getScanner(scan).forEach(row -> rows.add(text(row)));
        return rows;
    }

    static void readAndWrite(Table table) throws IOException {
        for (String row : List.of("a", "m", "z")) {
            table.put(new Put(b(row)).addColumn(D, Q, b("1")));
        }
        System.out.println("get " + text(table.get(new Get(b("m")))));
        System.out.println("append " + text(table.append(new Append(b("z")).add(D, Q, b("2")))));

        RowMutations rename = new RowMutations(b("m"));
        rename.add(new Put(b("m")).addColumn(D, b("r"), b("1")));
        rename.add(new Delete(b("m")).addColumns(D, Q));
        for (String value : List.of("0", "1")) {
            boolean held = table.checkAndMutate(b("m"), D, Q, EQUAL, b(value), rename);
            System.out.println("if " + value + " " + held + " " + text(table.get(new Get(b("m")))));
        }
        System.out.println("scan " + rows(table, new Scan().setCaching(1)));
        System.out.println("small " + rows(table, new Scan().setSmall(true).setReversed(true)));
    }

    static void printState(Admin admin) throws IOException {
        System.out.println(
            "enabled " + admin.isTableEnabled(NAME) + ", disabled " + admin.isTableDisabled(NAME));
    }

    static void administer(Connection connection, Admin admin) throws Exception {
        admin.flush(NAME);
        admin.split(NAME, b("x"));
        List<HRegionInfo> regions = admin.getTableRegions(NAME);
        admin.mergeRegions(
            regions.get(0).getEncodedNameAsBytes(), regions.get(1).getEncodedNameAsBytes(), false);
        for (HRegionInfo region : admin.getTableRegions(NAME)) {
            System.out.println("region from '" + new String(region.getStartKey()) + "'");
        }

        admin.snapshot("before", NAME);
        connection.getTable(NAME).delete(new Delete(b("a")));
        printState(admin);
        admin.disableTable(NAME);
        printState(admin);
        admin.restoreSnapshot("before");
        admin.enableTable(NAME);
        System.out.println("restored " + text(connection.getTable(NAME).get(new Get(b("a")))));
        admin.disableTable(NAME);
        admin.deleteTable(NAME);
        System.out.println("exists " + admin.tableExists(NAME));
    }

    public static void main(String[] arguments) throws Exception {
        Configuration conf = HBaseConfiguration.create();
        conf.set("hbase.zookeeper.quorum", arguments[0]);
        conf.setInt("hbase.client.pause", 10);
        conf.setInt("hbase.client.retries.number", 5);
        try (Connection connection = ConnectionFactory.createConnection(conf)) {
            Admin admin = connection.getAdmin();
            HTableDescriptor table = new HTableDescriptor(NAME).addFamily(new HColumnDescriptor(D));
            admin.createNamespace(NamespaceDescriptor.create("n").build());
            admin.createTable(table, new byte[][] {b("m")});
            readAndWrite(connection.getTable(NAME));
            administer(connection, admin);
        }
    }
}

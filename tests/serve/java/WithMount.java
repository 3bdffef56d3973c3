import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

/** A client and the mount share one store. The server has a short lease. */
class WithMount extends Checks {
    static final byte[] R = b("r"), D = b("d"), Q = b("q");

    /** Runs in the mount, with the test's table as $T. */
    static String sh(String script) throws Exception {
        ProcessBuilder builder = new ProcessBuilder("bash", "-ec", script).redirectErrorStream(true);
        builder.directory(Path.of(System.getProperty("mnt")).toFile());
        builder.environment().put("T", testName);
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes());
        same(output + 0, output + process.waitFor());
        return output;
    }

    static Path path(String relative) {
        return Path.of(System.getProperty("mnt"), testName, relative);
    }

    static Table table() throws Exception {
        return connection.getTable(TableName.valueOf(testName));
    }

    static void testTheHighestVersion() throws Exception {
        Table t = create("d");
        t.put(new Put(R).addColumn(D, Q, Long.MAX_VALUE - 1, b("a")));
        sh("printf b > $T/r/d:q");
        same(Long.MAX_VALUE, t.get(new Get(R)).rawCells()[0].getTimestamp());
        refused(DoNotRetryIOException.class, "highest possible timestamp",
            () -> t.append(new Append(R).addColumn(D, Q, b("c"))));
        t.delete(new Delete(R).addColumn(D, Q));
        same(b("a"), t.get(new Get(R)).value());
    }

    static void testADatedDeleteReachesIndexesAndThePast() throws Exception {
        sh("rowfs create $T d d:versions=5 d:keep_deleted=forever index=d:q");
        Table t = table();
        t.put(new Put(R).addColumn(D, Q, 1000, b("old")).addColumn(D, Q, 3000, b("new")));
        t.delete(new Delete(R, 2000));
        same("r\n", sh("ls $T/.where/d:q=new"));
        t.delete(new Delete(R, 4000));
        same("", sh("ls $T/.where/d:q=new; ls $T/.where/d:q=old"));
        same("old new", sh("cat $T/.at/1999/r/d:q; printf ' '; cat $T/.at/3999/r/d:q"));
        same("", sh("ls $T/.at/2000; ls $T/.at/4000"));
    }

    static void testEachSeesTheOthersWritesAtOnce() throws Exception {
        Table t = create("d");
        Path cell = path("r/d:q");
        for (int i = 0; i < 50; i++) {
            same(false, Files.exists(cell));
            t.put(new Put(R).addColumn(D, Q, b("client" + i)));
            same("client" + i, Files.readString(cell));
            t.append(new Append(R).addColumn(D, Q, b("!")));
            same("client" + i + "!", Files.readString(cell));
            Files.writeString(cell, "mount" + i);
            same(b("mount" + i), t.get(new Get(R)).value());
            t.delete(new Delete(R));
        }
    }

    static void testVersionsAheadOfTheClockHideNoWrite() throws Exception {
        Table t = create("d");
        sh("yes 'put r/d:q old' | head -20000 > $T/.batch");
        same(true, t.get(new Get(R)).rawCells()[0].getTimestamp() > System.currentTimeMillis());
        t.put(new Put(R).addColumn(D, Q, b("new")));
        same(b("new"), t.get(new Get(R)).value());
        t.delete(new Delete(R));
        same(false, t.exists(new Get(R)));
    }

    static void testBothCountWithoutLoss() throws Exception {
        Table t = create("d");
        Process counting = new ProcessBuilder("bash", "-ec",
            "for i in {1..300}; do echo incr64 r/d:q > .batch; done")
            .directory(path("").toFile()).start();
        long count = 0;
        for (; counting.isAlive(); count++) {
            t.incrementColumnValue(R, D, Q, 1);
        }
        same(0, counting.exitValue());
        same(count + 300, t.incrementColumnValue(R, D, Q, 0));
    }

    static void testTypesAndIndexesSeeAClientsWrites() throws Exception {
        sh("rowfs create $T d type/d:n=integer; echo index=d:q > $T/.schema");
        table().put(new Put(R).addColumn(D, Q, b("Paris")));
        same("r\n", sh("ls $T/.where/d:q=Paris"));
        refused(DoNotRetryIOException.class, "integer",
            () -> table().put(new Put(R).addColumn(D, b("n"), b("many"))));
    }

    static List<String> fill(String... rows) throws Exception {
        for (String row : rows) {
            table().put(new Put(b(row)).addColumn(D, Q, R));
        }
        return new ArrayList<>(List.of(rows));
    }

    static List<String> drain(ResultScanner scanner) {
        List<String> rows = new ArrayList<>();
        scanner.forEach(result -> rows.add(Bytes.toString(result.getRow())));
        return rows;
    }

    static void testScansCarryOnThroughSplitsAndMerges() throws Exception {
        Table t = create("d");
        List<String> rows = fill("a", "b", "b,1", "c", "d", "e");
        ResultScanner open = t.getScanner(new Scan().setCaching(1));
        open.next();
        sh("echo 'split b,1' > $T/.ctl; echo 'split b' > $T/.ctl; echo 'split d' > $T/.ctl");
        same(rows.subList(1, 6), drain(open));
        same(rows, drain(t.getScanner(new Scan())));
        same(new byte[][] {b(""), b("b"), b("b,1"), b("d")}, t.getRegionLocator().getStartKeys());
        sh("echo 'merge b,1' > $T/.ctl");
        Collections.reverse(rows);
        same(rows, drain(t.getScanner(new Scan().setReversed(true))));
    }

    static void testARestoreInTheMountLeavesTheTablesState() throws Exception {
        TableName name = create("d").getName();
        admin.snapshot("enabled", name);
        admin.disableTable(name);
        admin.snapshot("disabled", name);
        sh("echo restore enabled > $T/.ctl");
        same(true, admin.isTableDisabled(name));
        admin.enableTable(name);
        sh("echo restore disabled > $T/.ctl");
        same(true, admin.isTableEnabled(name));
    }

    static void testACloneKeepsTheSettingsOfHistory() throws Exception {
        sh("rowfs create $T d history=1d keep_changes=2d; echo put r/d:q old > $T/.batch");
        admin.snapshot("remembering", table().getName());
        admin.cloneSnapshot("remembering", TableName.valueOf(testName + "2"));
        same(sh("cat $T/.schema"), sh("cat ${T}2/.schema"));
        same("old", sh("sleep 0.01; t=$(date +%s%3N); sleep 0.01; rm ${T}2/r/d:q; cat ${T}2/.at/$t/r/d:q"));
    }

    static void testASaltedTableScansInOrder() throws Exception {
        sh("rowfs create $T d salt=4");
        same(fill("a", "b", "c", "d", "e"), drain(table().getScanner(new Scan())));
    }

    static void testAScanOutlivesItsLease() throws Exception {
        Table t = create("d");
        fill("a", "b", "c");
        ResultScanner scanner = t.getScanner(new Scan().setCaching(1));
        scanner.next();
        Thread.sleep(1000);
        fill("d"); // only a new scanner can see it
        same(List.of("b", "c", "d"), drain(scanner));
    }
}

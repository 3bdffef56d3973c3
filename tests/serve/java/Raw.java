import java.util.*;
import java.util.stream.Collectors;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;

/** Raw scans, and what their markers mean to the mount. Differential.java compares many more. */
class Raw extends WithMount {
    static String types(Result result) {
        return Arrays.stream(result.isEmpty() ? new Cell[0] : result.rawCells())
            .map(cell -> cell.getType().name()).collect(Collectors.joining(" "));
    }

    static String raw(Table table) throws Exception {
        try (ResultScanner scanner = table.getScanner(new Scan().setRaw(true).readAllVersions())) {
            Result result = scanner.next();
            return result == null ? "" : types(result);
        }
    }

    static void testMarkersLastUntilAMajorCompaction() throws Exception {
        Table t = create("d");
        t.put(new Put(R).addColumn(D, Q, b("v")));
        t.delete(new Delete(R));
        same("DeleteFamily Put", raw(t));
        admin.flush(t.getName());
        same("DeleteFamily", raw(t));
        admin.majorCompact(t.getName());
        same("", raw(t));
    }

    static void testAGetCanBeRaw() throws Exception {
        Table t = create("d");
        t.put(new Put(R).addColumn(D, Q, 1, b("v")));
        t.delete(new Delete(R).addColumns(D, Q, 5).addFamilyVersion(D, 1));
        same("DeleteFamilyVersion DeleteColumn Put",
            types(t.get(new Get(R).setAttribute("_raw_", new byte[] {-1}))));
        refused(DoNotRetryIOException.class, "any column",
            () -> t.getScanner(new Scan().setRaw(true).addColumn(D, Q)).next());
    }

    static void testTheMountsDeletesShowAsMarkers() throws Exception {
        Table t = create("d");
        sh("printf 'put r/d:%s v\\n' q/1 x/1 x/2 y/1 > $T/.batch; rm $T/r/d:q");
        sh("echo del r/d:x/1 > $T/.batch");
        same("DeleteColumn Put Put Delete Put Put", raw(t));
        sh("echo del r > $T/.batch");
        same(true, raw(t).startsWith("DeleteFamily "));
    }

    /** A copy of such a scan would lose the put. */
    static void testNoMarkerCoversALaterPut() throws Exception {
        Table t = create("d");
        sh("echo put r/d:q old > $T/.batch");
        sh("printf 'begin\\ndel r\\nput r/d:q v\\ncommit\\n' > $T/.batch");
        same(true, isPutAboveMarkers(t));
        sh("yes 'incr r/d:n' | head -20000 | rowfs batch $T");
        t.delete(new Delete(R));
        Thread.sleep(2);
        t.put(new Put(R).addColumn(D, Q, b("v")));
        same(true, isPutAboveMarkers(t));
    }

    static boolean isPutAboveMarkers(Table table) throws Exception {
        long put = table.get(new Get(R)).getColumnLatestCell(D, Q).getTimestamp();
        Cell newestMarker = table.get(new Get(R).setAttribute("_raw_", new byte[] {-1})).rawCells()[0];
        return CellUtil.isDelete(newestMarker) && newestMarker.getTimestamp() < put;
    }

    static void testAMarkerIsNoChange() throws Exception {
        sh("rowfs create $T d d:versions=5 keep_changes=1d index=d:q");
        Table t = table();
        t.put(new Put(R).addColumn(D, Q, 10, b("v")).addColumn(D, b(""), 10, b("v")));
        String before = sh("cat $T/.position $T/.cells; ls $T/.where/d:q=v");
        t.delete(new Delete(R, 5));
        t.delete(new Delete(R).addColumns(D, Q, 5).addFamilyVersion(D, 6));
        same(before, sh("cat $T/.position $T/.cells; ls $T/.where/d:q=v"));
        same("Put DeleteFamilyVersion DeleteFamily Put DeleteColumn", raw(t));
    }
}

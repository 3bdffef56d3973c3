import static org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder.of;

import java.io.IOException;
import java.util.*;
import java.util.regex.Pattern;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.constraint.ConstraintException;
import org.apache.hadoop.hbase.exceptions.MergeRegionException;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;
import org.apache.hadoop.hbase.snapshot.*;
import org.apache.hadoop.hbase.util.Bytes;

/** Admin and AsyncAdmin. Methods whose names start with "test" expect what HBase does. */
class Administration extends Checks {
    static TableName name(String suffix) {
        return TableName.valueOf(testName + suffix);
    }

    static TableDescriptorBuilder plain(TableName name) {
        return TableDescriptorBuilder.newBuilder(name).setColumnFamily(of("d"));
    }

    static ColumnFamilyDescriptorBuilder family(String name) {
        return ColumnFamilyDescriptorBuilder.newBuilder(b(name)).setNewVersionBehavior(true);
    }

    static void put(TableName name, String... rows) throws IOException {
        List<Put> puts = new ArrayList<>();
        for (String row : rows) {
            puts.add(new Put(b(row)).addColumn(b("d"), b("q"), new byte[200]));
        }
        connection.getTable(name).put(puts);
    }

    static String rows(TableName name) throws IOException {
        StringJoiner rows = new StringJoiner(" ");
        for (Result row : connection.getTable(name).getScanner(new Scan())) {
            rows.add(Bytes.toStringBinary(row.getRow()));
        }
        return rows.toString();
    }

    static List<RegionInfo> regions(TableName name) throws IOException {
        List<RegionInfo> regions = new ArrayList<>(admin.getRegions(name));
        regions.sort(RegionInfo.COMPARATOR);
        return regions;
    }

    static String boundaries(TableName name) throws IOException {
        StringJoiner starts = new StringJoiner("|");
        regions(name).forEach(region -> starts.add(Bytes.toStringBinary(region.getStartKey())));
        return starts.toString();
    }

    static void drop(TableName name) throws IOException {
        admin.disableTable(name);
        admin.deleteTable(name);
    }

    static void testStates() throws Exception {
        TableName t = create("d").getName();
        put(t, "a");
        refused(TableExistsException.class, testName, () -> create("d"));
        refused(TableNotDisabledException.class, testName, () -> admin.enableTable(t));
        refused(TableNotDisabledException.class, testName, () -> admin.deleteTable(t));
        refused(TableNotDisabledException.class, testName, () -> admin.truncateTable(t, true));
        admin.disableTable(t);
        same(true, admin.isTableDisabled(t));
        same(List.of(t), admin.listTableNamesByState(false));
        refused(TableNotEnabledException.class, testName, () -> admin.disableTable(t));
        refused(TableNotEnabledException.class, testName, () -> rows(t));
        admin.enableTable(t);
        same(true, admin.isTableAvailable(t));
        same("a", rows(t));
        drop(t);
        same(false, admin.tableExists(t));
        refused(TableNotFoundException.class, testName, () -> admin.getDescriptor(t));
        refused(TableNotFoundException.class, testName, () -> admin.disableTable(t));
    }

    static void testTruncate() throws Exception {
        TableName t = name("");
        admin.createTable(plain(t).build(), new byte[][] {b("m, %41"), b("\\x00\\xFF")});
        same("|\\x00\\xFF|m, %41", boundaries(t));
        put(t, "a", "z");
        admin.splitRegionAsync(regions(t).get(2).getRegionName(), b("x")).get();
        admin.disableTable(t);
        admin.truncateTable(t, true);
        same("", rows(t));
        same("|\\x00\\xFF|m, %41|x", boundaries(t));
        admin.disableTable(t);
        admin.truncateTable(t, false);
        same("", boundaries(t));
    }

    static TableDescriptor elaborate(TableName name) {
        return TableDescriptorBuilder.newBuilder(name)
            .setMaxFileSize(5 << 20)
            .setDurability(Durability.ASYNC_WAL)
            .setValue(b("a key=\\x00\\xFF"), b(" a\\x0Avalue %41 "))
            .setValue("rowfs.salt", "4")
            .setColumnFamily(family("d").build())
            .setColumnFamily(family("e").setMaxVersions(7).setMinVersions(2).setTimeToLive(3600)
                .setKeepDeletedCells(KeepDeletedCells.TTL).setBlocksize(8192).setInMemory(true)
                .setCompressionType(Compression.Algorithm.GZ).setBloomFilterType(BloomType.ROWCOL)
                .setDataBlockEncoding(DataBlockEncoding.FAST_DIFF).setBlockCacheEnabled(false)
                .setValue("note", "x").setConfiguration("some.key", "y").build())
            .build();
    }

    static void checkElaborate(TableName name) throws IOException {
        TableDescriptor sent = elaborate(name);
        TableDescriptor got = admin.getDescriptor(name);
        same(List.of(sent.getColumnFamilies()), List.of(got.getColumnFamilies()));
        sent.getValues().forEach((key, value) -> same(value, got.getValue(key)));
    }

    static void testDescriptorsSurvive() throws Exception {
        admin.createTable(elaborate(name("")));
        checkElaborate(name(""));
        admin.createTable(plain(name("2")).setValue("old", "1").build());
        admin.modifyTable(elaborate(name("2")));
        checkElaborate(name("2"));
        same(null, admin.getDescriptor(name("2")).getValue("old"));
    }

    static void testFamilies() throws Exception {
        Table table = create("d");
        TableName t = table.getName();
        Class<InvalidFamilyOperationException> invalid = InvalidFamilyOperationException.class;
        refused(invalid, "d", () -> admin.addColumnFamily(t, of("d")));
        refused(invalid, "e", () -> admin.modifyColumnFamily(t, of("e")));
        refused(invalid, "e", () -> admin.deleteColumnFamily(t, b("e")));
        refused(invalid, "only", () -> admin.deleteColumnFamily(t, b("d")));
        admin.addColumnFamily(t, family("e").setMaxVersions(3).build());
        for (int version = 1; version <= 3; version++) {
            table.put(new Put(b("r")).addColumn(b("e"), b("q"), version, b("v")));
        }
        admin.modifyColumnFamily(t, family("e").setMaxVersions(2).build());
        same(2, table.get(new Get(b("r")).readAllVersions()).size());
        same(5, table.getDescriptor().getColumnFamily(b("d")).getMaxVersions());
        admin.deleteColumnFamily(t, b("e"));
        admin.addColumnFamily(t, of("e"));
        same("", rows(t));
    }

    static void testBadDescriptors() throws Exception {
        TableName t = name("");
        refused(DoNotRetryIOException.class, "at least one column family",
            () -> admin.createTable(TableDescriptorBuilder.newBuilder(t).build()));
        for (ColumnFamilyDescriptorBuilder bad : List.of(family("e").setTimeToLive(0),
                 family("e").setBlocksize(10), family("e").setMinVersions(2))) {
            refused(DoNotRetryIOException.class, "family e",
                () -> admin.createTable(plain(t).setColumnFamily(bad.build()).build()));
        }
        refused(DoNotRetryIOException.class, "com.example.Observer",
            () -> admin.createTable(plain(t).setCoprocessor("com.example.Observer").build()));
        refused(DoNotRetryIOException.class, "MEMSTORE_FLUSHSIZE",
            () -> admin.createTable(plain(t).setMemStoreFlushSize(1).build()));
        same(false, admin.tableExists(t));
    }

    static void testReadOnly() throws Exception {
        TableName t = name("");
        admin.createTable(plain(t).setReadOnly(true).build());
        Table table = connection.getTable(t);
        Put put = new Put(b("b")).addColumn(b("d"), b(""), b(""));
        CheckAndMutate swap =
            CheckAndMutate.newBuilder(b("b")).ifNotExists(b("d"), b("")).build(put);
        Action[] writes = {() -> table.put(put), () -> table.put(List.of(put, put)),
            () -> table.mutateRow(RowMutations.of(List.of(put))), () -> table.checkAndMutate(swap),
            () -> table.checkAndMutate(List.of(swap)), () -> MultiRow.putAll(table, put)};
        for (Action write : writes) {
            refused(IOException.class, "read only", write);
        }
        same(1, table.get(List.of(new Get(b("b")))).length);
        admin.modifyTable(plain(t).build());
        put(t, "a");
        same("a", rows(t));
    }

    static void testNamespacesAndListings() throws Exception {
        TableName t = TableName.valueOf("n:listed");
        refused(NamespaceNotFoundException.class, "n", () -> admin.createTable(plain(t).build()));
        admin.createNamespace(NamespaceDescriptor.create("n").addConfiguration("k", "1").build());
        refused(NamespaceExistException.class, "n",
            () -> admin.createNamespace(NamespaceDescriptor.create("n").build()));
        same(Map.of("k", "1"), admin.getNamespaceDescriptor("n").getConfiguration());
        admin.modifyNamespace(NamespaceDescriptor.create("n").addConfiguration("j", "2").build());
        same(Map.of("j", "2"), admin.listNamespaceDescriptors()[2].getConfiguration());
        same(List.of("default", "hbase", "n"), List.of(admin.listNamespaces()));

        admin.createTable(plain(t).build());
        admin.createTable(plain(TableName.valueOf("listed")).build());
        same(List.of(t), List.of(admin.listTableNamesByNamespace("n")));
        same(t, admin.listTableDescriptorsByNamespace(b("n")).get(0).getTableName());
        same("[listed]", Arrays.toString(admin.listTableNames(Pattern.compile("list|listed"))));
        same(1, admin.listTableDescriptors(Pattern.compile("default:listed")).size());
        same(0, admin.listTableNames(Pattern.compile("hbase:.*")).length);
        same("[hbase:meta, hbase:namespace]",
            Arrays.toString(admin.listTableNames(Pattern.compile("hbase:.*"), true)));

        refused(ConstraintException.class, "empty", () -> admin.deleteNamespace("n"));
        refused(ConstraintException.class, "default", () -> admin.deleteNamespace("default"));
        drop(t);
        admin.deleteNamespace("n");
        refused(NamespaceNotFoundException.class, "n", () -> admin.getNamespaceDescriptor("n"));
        refused(NamespaceNotFoundException.class, "n", () -> admin.deleteNamespace("n"));
    }

    static void testSnapshots() throws Exception {
        TableName t = name("");
        admin.createTable(plain(t).build(), new byte[][] {b("m")});
        put(t, "a", "z");
        admin.snapshot("s", t);
        put(t, "b");
        refused(SnapshotExistsException.class, "s", () -> admin.snapshot("s", t));
        refused(SnapshotCreationException.class, "", () -> admin.snapshot("s2", name("Missing")));
        refused(TableNotDisabledException.class, testName, () -> admin.restoreSnapshot("s"));
        refused(TableExistsException.class, testName, () -> admin.cloneSnapshot("s", t));

        admin.cloneSnapshot("s", name("Clone"));
        put(name("Clone"), "c");
        same("a c z", rows(name("Clone")));
        same("|m", boundaries(name("Clone")));
        admin.disableTable(t);
        admin.restoreSnapshot("s");
        admin.enableTable(t);
        same("a z", rows(t));

        drop(t);
        same(t, admin.listSnapshots().get(0).getTableName());
        admin.restoreSnapshot("s");
        same("a z", rows(t));
        drop(t);
        create("d", "e");
        put(t, "other");
        admin.disableTable(t);
        admin.restoreSnapshot("s");
        admin.enableTable(t);
        same("a z", rows(t));
        same(1, admin.getDescriptor(t).getColumnFamilyCount());

        same(1, admin.listSnapshots().size());
        admin.deleteSnapshot("s");
        refused(SnapshotDoesNotExistException.class, "s", () -> admin.deleteSnapshot("s"));
        same(0, admin.listTableNames(Pattern.compile("hbase:[cd].*"), true).length);
        same("a c z", rows(name("Clone")));
    }

    static void testMerge() throws Exception {
        TableName t = name("");
        admin.createTable(plain(t).build(), new byte[][] {b("b"), b("c"), b("d")});
        put(t, "a", "b", "c", "d");
        byte[][] names = regions(t).stream().map(RegionInfo::getRegionName).toArray(byte[][]::new);
        refused(MergeRegionException.class, "adjacent",
            () -> admin.mergeRegionsAsync(new byte[][] {names[0], names[2]}, false).get());
        admin.mergeRegionsAsync(new byte[][] {names[0], names[1], names[2]}, false).get();
        same("|d", boundaries(t));
        same("a b c d", rows(t));
    }

    static List<String> metaRows(String start, String stop, boolean reversed) throws IOException {
        Scan scan = new Scan().withStartRow(b(start)).withStopRow(b(stop)).setReversed(reversed);
        List<String> rows = new ArrayList<>();
        for (Result row : connection.getTable(TableName.META_TABLE_NAME).getScanner(scan)) {
            rows.add(Bytes.toStringBinary(row.getRow()));
        }
        return rows;
    }

    static void testLocatingAmongManyRegions() throws Exception {
        byte[][] splits = new byte[40][];
        Arrays.setAll(splits, i -> b((char) ('a' + i / 10) + "," + i % 10));
        TableName t = name("B");
        admin.createTable(plain(name("A")).build(), Arrays.copyOf(splits, 2));
        admin.createTable(plain(t).build(), splits);

        List<String> inOrder = new ArrayList<>();
        for (TableName table : List.of(name("A"), t)) {
            inOrder.add(table.getNameAsString());
            regions(table).forEach(region -> inOrder.add(region.getRegionNameAsString()));
        }
        for (int i = 0; i < splits.length; i++) {
            String row = Bytes.toString(splits[i]) + "x";
            String lookup = t + "," + row + "," + HConstants.NINES;
            List<String> below = new ArrayList<>(inOrder.subList(1, 4 + 2 + i + 1));
            Collections.reverse(below);
            same(below, metaRows(lookup, name("A").toString(), true));
            same(below.subList(0, i + 2), metaRows(lookup, t.toString(), true));
            same(splits[i], connection.getRegionLocator(t).getRegionLocation(b(row), true)
                .getRegion().getStartKey());
            put(t, row);
        }
        same(inOrder.subList(4, 4 + 12), metaRows(t.toString(), t + ",b,", false));
        same(List.of(), metaRows(name("AA") + ",z,9", name("AA") + ",,", true));
        same(splits.length, rows(t).split(" ").length);
    }

    static void testCluster() throws Exception {
        ClusterMetrics cluster = admin.getClusterMetrics();
        same(connection.getClusterId(), cluster.getClusterId());
        same(true, cluster.getHBaseVersion().startsWith("2.6"));
        same(admin.getMaster(), cluster.getMasterName());
        same(cluster.getLiveServerMetrics().keySet(), Set.copyOf(admin.getRegionServers()));
        same(true, admin.balancerSwitch(false, true));
        same(false, admin.isBalancerEnabled());
        same(false, admin.balancerSwitch(true, true));
        same(true, admin.isTableEnabled(TableName.META_TABLE_NAME));
        same(true, admin.getDescriptor(TableName.META_TABLE_NAME).isMetaTable());
    }

    static void testAsyncAdmin() throws Exception {
        try (AsyncConnection async = ConnectionFactory.createAsyncConnection(configuration()).get()) {
            AsyncAdmin admin = async.getAdmin();
            TableName t = TableName.valueOf("async:t");
            TableName clone = TableName.valueOf("async:clone");
            admin.createNamespace(NamespaceDescriptor.create("async").build()).get();
            admin.createTable(plain(t).build(), b("b"), b("y"), 3).get();
            refused(TableExistsException.class, "t", () -> admin.createTable(plain(t).build()).get());
            admin.addColumnFamily(t, of("e")).get();
            same(2, admin.getDescriptor(t).get().getColumnFamilyCount());
            put(t, "a", "z");
            admin.flush(t).get();
            admin.split(t, b("m")).get();
            same("|b|m|y", boundaries(t));
            admin.majorCompact(t).get();
            admin.snapshot("async", t).get();
            admin.cloneSnapshot("async", clone).get();
            admin.deleteSnapshot("async").get();
            same("a z", rows(clone));
            same(1, admin.getClusterMetrics().get().getLiveServerMetrics().size());
            admin.disableTable(t).get();
            admin.truncateTable(t, false).get();
            same("", rows(t));
            for (TableName table : admin.listTableNamesByNamespace("async").get()) {
                admin.disableTable(table).get();
                admin.deleteTable(table).get();
            }
            admin.deleteNamespace("async").get();
        }
    }

    static String files(TableName name) throws IOException {
        StringJoiner counts = new StringJoiner(" ");
        admin.getRegionMetrics(admin.getMaster(), name)
            .forEach(region -> counts.add("" + region.getStoreFileCount()));
        return counts.toString();
    }

    /** In HBase these run in the background, so nothing could be asserted straight after them. */
    static void flushCompactAndSplit() throws Exception {
        TableName t = name("");
        admin.createTable(plain(t).build(), new byte[][] {b("b"), b("m")});
        put(t, "c", "n");
        same("0 0 0", files(t));
        admin.flush(t);
        put(t, "d", "o");
        admin.flushRegion(regions(t).get(1).getRegionName());
        same("0 2 2", files(t));
        admin.majorCompactRegion(regions(t).get(2).getEncodedNameAsBytes());
        same("0 2 1", files(t));
        admin.compact(t);
        same("0 1 1", files(t));
        same(CompactionState.NONE, admin.getCompactionState(t));
        refused(NoSuchColumnFamilyException.class, "x", () -> admin.compact(t, b("x")));

        RegionMetrics last = admin.getClusterMetrics().getLiveServerMetrics().get(admin.getMaster())
            .getRegionMetrics().get(regions(t).get(2).getRegionName());
        same(2L, last.getWriteRequestCount());
        same(3, admin.getClusterMetrics().getTableRegionStatesCount().get(t).getOpenRegions());
        same(true, admin.getRegions(admin.getMaster()).containsAll(regions(t)));

        refused(DoNotRetryIOException.class, "NOT splittable",
            () -> admin.splitRegionAsync(regions(t).get(0).getRegionName()).get());
        refused(DoNotRetryIOException.class, "not inside",
            () -> admin.splitRegionAsync(regions(t).get(0).getRegionName(), b("z")).get());
        admin.splitRegionAsync(regions(t).get(2).getRegionName()).get();
        same("|b|m|o", boundaries(t));
        admin.split(t);
        same("|b|d|m|o", boundaries(t));
        same("c d n o", rows(t));
    }

    static void whatIsNotBuiltIsNamed() throws Exception {
        TableName t = name("");
        Class<DoNotRetryIOException> refusal = DoNotRetryIOException.class;
        refused(refusal, "REGION_REPLICATION",
            () -> admin.createTable(plain(t).setRegionReplication(2).build()));
        refused(refusal, "com.example.Policy", () -> admin.createTable(
            plain(t).setRegionSplitPolicyClassName("com.example.Policy").build()));
        refused(refusal, "ENCRYPTION", () -> admin.createTable(
            plain(t).setColumnFamily(family("e").setEncryptionType("AES").build()).build()));
        refused(refusal, "#e", () -> admin.createTable(plain(t).setColumnFamily(of("#e")).build()));
        admin.createTable(plain(t).build());
        same(true, admin.getDescriptor(t).getColumnFamily(b("d")).isNewVersionBehavior());
        refused(refusal, "TTL", () -> admin.snapshot("ttl", t, Map.of("TTL", 5L)));
        refused(refusal, "UnassignRegion", () -> admin.unassign(regions(t).get(0).getRegionName()));
        refused(refusal, "RollWALWriter", () -> admin.rollWALWriter(admin.getMaster()));
        refused(refusal, "Shutdown", () -> admin.shutdown());
    }

    /* The rest are steps of tests in test_admin.py. */

    static void beforeRestart() throws Exception {
        TableName gone = TableName.valueOf("gone");
        admin.createNamespace(NamespaceDescriptor.create("empty").addConfiguration("k", "v").build());
        admin.createTable(elaborate(TableName.valueOf("kept")), new byte[][] {b("m")});
        admin.disableTable(TableName.valueOf("kept"));
        admin.createTable(plain(gone).build());
        put(gone, "a");
        admin.snapshot("s", gone);
        admin.cloneSnapshot("s", TableName.valueOf("clone"));
        drop(gone);
    }

    static void afterRestart() throws Exception {
        TableName kept = TableName.valueOf("kept");
        same("v", admin.getNamespaceDescriptor("empty").getConfigurationValue("k"));
        same("[clone, kept]", Arrays.toString(admin.listTableNames()));
        checkElaborate(kept);
        same(true, admin.isTableDisabled(kept));
        same("|m", boundaries(kept));
        admin.restoreSnapshot("s");
        admin.deleteSnapshot("s");
        same("a", rows(TableName.valueOf("gone")));
        same("a", rows(TableName.valueOf("clone")));
    }

    static void onTablesOfTheMount() throws Exception {
        TableName t = TableName.valueOf("n:t");
        same(2, admin.getDescriptor(t).getColumnFamily(b("d")).getTimeToLive() / 1000);
        admin.modifyTable(TableDescriptorBuilder.newBuilder(admin.getDescriptor(t))
            .setValue("team", "a").build());
        admin.addColumnFamily(t, of("e"));
        admin.cloneSnapshot("s", TableName.valueOf("n:clone"));
        admin.cloneSnapshot("salted", TableName.valueOf("n:salted"));
        refused(SnapshotExistsException.class, "several", () -> admin.deleteSnapshot("twice"));
    }

    static void asAStranger() throws Exception {
        TableName open = TableName.valueOf("readable");
        TableName secret = TableName.valueOf("secret");
        List<Action> actions = List.of(() -> admin.getDescriptor(secret), () -> create("d"),
            () -> admin.createNamespace(NamespaceDescriptor.create("n").build()),
            () -> admin.disableTable(open), () -> admin.addColumnFamily(open, of("e")),
            () -> admin.flush(open), () -> admin.majorCompact(open), () -> admin.split(open, b("m")),
            () -> admin.snapshot("mine", open), () -> admin.deleteSnapshot("hidden"),
            () -> admin.cloneSnapshot("shown", TableName.valueOf("mine")));
        for (Action action : actions) {
            refused(org.apache.hadoop.hbase.security.AccessDeniedException.class, "may not", action);
        }
        same(1, admin.listTableDescriptors().size());
        same(1, admin.listSnapshots().size());
        same(1, admin.getRegionMetrics(admin.getMaster()).size());
    }
}

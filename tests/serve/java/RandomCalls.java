import java.io.IOException;
import java.util.*;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.io.TimeRange;
import org.apache.hadoop.hbase.util.Bytes;

/** Random gets, scans and mutations. */
class RandomCalls {
    static final long NOW = Long.MAX_VALUE;

    final Dice dice;

    /** The table has NEW_VERSION_BEHAVIOR, and takes deletes. Otherwise it only takes puts. */
    final boolean hasHistory;

    /** The columns of the write that is being made. */
    private final Set<String> written = new HashSet<>();

    private final Map<String, Integer> timesPut = new HashMap<>();
    private final Map<byte[], Long> highestFamilyVersions = new TreeMap<>(Bytes.BYTES_COMPARATOR);

    RandomCalls(Dice dice, boolean hasHistory) {
        this.dice = dice;
        this.hasHistory = hasHistory;
    }

    /** A RowMutations or a condition's action never names a missing family. */
    byte[] family(boolean mayBeWrong) {
        return mayBeWrong && dice.oneIn(150) ? Bytes.toBytes("missing") : dice.family();
    }

    byte[] qualifier() {
        return !hasHistory && dice.oneIn(8) ? new byte[0] : dice.qualifier();
    }

    long timestamp() {
        return hasHistory && dice.oneIn(4) ? NOW : dice.timestamp();
    }

    TimeRange timeRange() {
        long from = dice.nextInt(6);
        return dice.oneIn(3) ? TimeRange.from(from)
                             : TimeRange.between(from, from + dice.nextInt(5));
    }

    // Mutations.

    /**
     * With NEW_VERSION_BEHAVIOR, HBase counts all versions that one write gives a column as one.
     */
    boolean mayWrite(byte[] family, byte[] qualifier) {
        return written.add(Bytes.toStringBinary(family) + ":" + Bytes.toStringBinary(qualifier))
            || !hasHistory;
    }

    Put put(byte[] row, boolean mayBeWrong) {
        Put put = new Put(row, timestamp());
        for (int left = dice.between(1, 6); left > 0 || put.isEmpty(); left--) {
            byte[] family = family(mayBeWrong);
            byte[] qualifier = dice.oneIn(4)
                ? dice.pick(RandomFilters.COUNTER, RandomFilters.DECIMAL)
                : qualifier();
            byte[] value = qualifier == RandomFilters.COUNTER
                ? Bytes.toBytes((long) dice.between(-3, 3))
                : qualifier == RandomFilters.DECIMAL ? Bytes.toBytes(RandomFilters.decimal(dice))
                                                     : dice.value();

            // HBase's "next column" stays in the empty qualifier, so that gets one version.
            long timestamp = qualifier.length == 0 ? 3
                : dice.oneIn(2)                    ? put.getTimestamp()
                                                   : timestamp();
            if (mayWrite(family, qualifier)) {
                put.addColumn(family, qualifier, timestamp, value);
            }
        }
        return hasHistory && dice.oneIn(10) ? put.setTTL(3_600_000_000_000L) : put;
    }

    /** With NEW_VERSION_BEHAVIOR, HBase heeds only one of a write's deletes up to a timestamp. */
    boolean mayDeleteRange(byte[] family) {
        return mayWrite(family, Bytes.toBytes("*"));
    }

    /** HBase counts a family's deleted version again after a family delete that is dated below it. */
    long forFamilyDelete(byte[] row, long timestamp) {
        return Math.max(timestamp, highestFamilyVersions.getOrDefault(row, 0L));
    }

    Delete delete(byte[] row, boolean mayBeWrong) {
        Delete delete = new Delete(row, forFamilyDelete(row, dice.oneIn(2) ? NOW : dice.timestamp()));
        if (dice.oneIn(10)
            && Arrays.stream(Dice.FAMILIES).map(Bytes::toBytes).allMatch(this::mayDeleteRange)) {
            return delete;
        }
        for (int left = dice.between(1, 3); left > 0; left--) {
            byte[] family = family(mayBeWrong);
            int kind = dice.nextInt(8);
            if (kind == 0 && mayDeleteRange(family)) {
                delete.addFamily(family, forFamilyDelete(row, timestamp()));
            } else if (kind == 1) {
                long version = dice.timestamp();
                delete.addFamilyVersion(family, version);
                highestFamilyVersions.merge(row, version, Math::max);
            } else if (kind < 4 && mayDeleteRange(family)) {
                delete.addColumns(family, qualifier(), timestamp());
            } else {
                delete.addColumn(family, qualifier(), dice.oneIn(2) ? NOW : dice.timestamp());
            }
        }
        return delete;
    }

    Increment increment(byte[] row, boolean mayBeWrong) throws IOException {
        Increment increment = new Increment(row);
        for (int left = dice.between(1, 3); left > 0 || increment.isEmpty(); left--) {
            byte[] family = family(mayBeWrong);
            byte[] qualifier = mayBeWrong && dice.oneIn(10) ? qualifier()
                : dice.oneIn(3)                             ? Bytes.toBytes("m" + dice.nextInt(3))
                                                            : RandomFilters.COUNTER;
            if (mayWrite(family, qualifier)) {
                increment.addColumn(
                    family, qualifier, dice.oneIn(20) ? Long.MAX_VALUE : dice.between(-2, 2));
            }
        }
        if (dice.oneIn(6)) {
            TimeRange range = timeRange();
            increment.setTimeRange(range.getMin(), range.getMax());
        }
        return increment.setReturnResults(!dice.oneIn(6));
    }

    Append append(byte[] row, boolean mayBeWrong) {
        Append append = new Append(row);
        for (int left = dice.between(1, 3); left > 0 || append.isEmpty(); left--) {
            byte[] family = family(mayBeWrong);
            byte[] qualifier = qualifier();
            if (mayWrite(family, qualifier)) {
                append.addColumn(family, qualifier, dice.value());
            }
        }
        if (dice.oneIn(6)) {
            TimeRange range = timeRange();
            append.setTimeRange(range.getMin(), range.getMax());
        }
        return append.setReturnResults(!dice.oneIn(6));
    }

    Mutation mutation(byte[] row, boolean mayBeWrong) throws IOException {
        switch (dice.nextInt(8)) {
        case 0:
        case 1:
            return delete(row, mayBeWrong);
        case 2:
            return increment(row, mayBeWrong);
        case 3:
            return append(row, mayBeWrong);
        default:
            return put(row, mayBeWrong);
        }
    }

    RowMutations rowMutations(byte[] row) throws IOException {
        RowMutations mutations = new RowMutations(row);
        for (int left = dice.between(1, 3); left > 0; left--) {
            mutations.add(mutation(row, false));
        }
        return mutations;
    }

    CheckAndMutate conditional(byte[] row, boolean isAlone) throws IOException {
        CheckAndMutate.Builder check = CheckAndMutate.newBuilder(row);
        RandomFilters filters = new RandomFilters(dice, hasHistory);
        filters.isGet = true;
        if (dice.oneIn(3)) {
            // With NEW_VERSION_BEHAVIOR, HBase shows the filter only the newest version.
            check.ifMatches(new FilterList(new ColumnPaginationFilter(1000, 0),
                isAlone ? filters.tree() : filters.columnValue()));
        } else if (dice.oneIn(4)) {
            check.ifNotExists(family(isAlone), qualifier());
        } else {
            check.ifMatches(family(isAlone), qualifier(), filters.operator(), dice.value());
        }
        if (dice.oneIn(4)) {
            check.timeRange(timeRange());
        }
        switch (dice.nextInt(6)) {
        case 0:
            return check.build(delete(row, false));
        case 1:
            return check.build(increment(row, false));
        case 2:
            return check.build(append(row, false));
        case 3:
            return check.build(rowMutations(row));
        default:
            return check.build(put(row, false));
        }
    }

    Row write(byte[] row, boolean isAlone) throws IOException {
        written.clear();
        if (dice.oneIn(4)) {
            return conditional(row, isAlone);
        }
        return dice.oneIn(6) ? rowMutations(row) : mutation(row, true);
    }

    /** A condition or a RowMutations has a row to itself, since the client sends it apart. */
    List<Row> batch() throws IOException {
        Set<byte[]> rows = new TreeSet<>(Bytes.BYTES_COMPARATOR);
        List<Row> actions = new ArrayList<>();
        for (byte[] row : dice.several(1, 6, dice::row)) {
            if (!rows.add(row)) {
                continue;
            }
            if (dice.oneIn(2)) {
                actions.add(dice.oneIn(3) ? get(row, false) : write(row, false));
                continue;
            }
            for (Row action : severalOn(row)) {
                actions.add(dice.nextInt(actions.size() + 1), action);
            }
        }
        return actions;
    }

    /** Only the first may write at the present, since the clock may tick between two of them. */
    List<Row> severalOn(byte[] row) throws IOException {
        written.clear();
        List<Row> actions = new ArrayList<>(List.of(mutation(row, true)));
        for (int left = dice.between(1, 3); left > 0; left--) {
            Row next = dice.oneIn(5) ? get(row, false)
                : dice.oneIn(2)      ? delete(row, true)
                                     : put(row, true);
            if (cellsOf(List.of(next)).noneMatch(
                    cell -> !CellUtil.isDelete(cell) && cell.getTimestamp() == NOW)) {
                actions.add(next);
            }
        }
        return actions;
    }

    static Stream<Cell> cellsOf(List<? extends Row> actions) {
        return actions.stream().flatMap(action -> {
            if (action instanceof CheckAndMutate conditional) {
                return cellsOf(List.of(conditional.getAction()));
            } else if (action instanceof RowMutations several) {
                return cellsOf(several.getMutations());
            } else if (action instanceof Mutation mutation) {
                return mutation.getFamilyCellMap().values().stream().flatMap(List::stream);
            }
            return Stream.empty();
        });
    }

    /**
     * HBase can count an overwritten version twice, if the same write deletes a version there, or if
     * it was overwritten before. Ask once about each write.
     */
    boolean mayCountTwice(List<? extends Row> actions) {
        return cellsOf(actions).filter(put -> !CellUtil.isDelete(put) && put.getTimestamp() != NOW)
            .filter(put -> {
                String version = CellUtil.getCellKeyAsString(put).split("/vlen")[0];
                int times = timesPut.merge(version, 1, Integer::sum);
                return times > 2
                    || times == 2 && cellsOf(actions).anyMatch(marker -> mayDeleteBeside(marker, put));
            })
            .count() > 0;
    }

    static boolean mayDeleteBeside(Cell marker, Cell put) {
        return CellUtil.matchingRows(put, marker) && CellUtil.matchingFamily(put, marker)
            && (marker.getType() == Cell.Type.DeleteFamilyVersion
                || marker.getType() == Cell.Type.Delete && CellUtil.matchingQualifier(put, marker));
    }

    // Reads.

    /** What gets and scans have in common. */
    Scan selection(RandomFilters filters) throws IOException {
        Scan scan = new Scan();
        boolean isWhole = true;
        for (int left = dice.oneIn(2) ? 0 : dice.between(1, 4); left > 0; left--) {
            // With NEW_VERSION_BEHAVIOR and named columns, HBase ignores a filter's "next column".
            if (dice.oneIn(2) || (hasHistory && filters != null)) {
                scan.addFamily(family(true));
            } else {
                scan.addColumn(family(true), qualifier());
                isWhole = false;
            }
        }
        if (dice.oneIn(5)) {
            TimeRange range = timeRange();
            scan.setTimeRange(range.getMin(), range.getMax());
            isWhole = false;
        }
        if (dice.oneIn(10)) {
            TimeRange range = timeRange();
            scan.setColumnFamilyTimeRange(dice.family(), range.getMin(), range.getMax());
            isWhole = false;
        }
        scan.readVersions(dice.pick(1, 2, Integer.MAX_VALUE));
        if (dice.oneIn(8)) {
            scan.setMaxResultsPerColumnFamily(dice.between(1, 4));
        }
        if (dice.oneIn(8)) {
            scan.setRowOffsetPerColumnFamily(dice.between(1, 3));
        }
        if (filters != null) {
            filters.seesEveryRow = isWhole && !hasHistory;
            filters.readsOneFamily = scan.numFamilies() == 1;
            scan.setFilter(filters.tree());
            // Loading on demand changes the order in which HBase shows cells to a filter.
            scan.setLoadColumnFamiliesOnDemand(!filters.isReversed
                && scan.getRowOffsetPerColumnFamily() == 0
                && scan.getFilter().getClass() == SingleColumnValueFilter.class);
            if (hasHistory) {
                scan.readAllVersions();
            }
        }
        return scan;
    }

    Get get(byte[] row, boolean mayFilter) throws IOException {
        RandomFilters filters = new RandomFilters(dice, hasHistory);
        filters.isGet = true;
        Scan like = selection(mayFilter && !dice.oneIn(hasHistory ? 2 : 8) ? filters : null);
        Get get = new Get(row).readVersions(like.getMaxVersions()).setFilter(like.getFilter());
        get.getFamilyMap().putAll(like.getFamilyMap());
        get.getColumnFamilyTimeRange().putAll(like.getColumnFamilyTimeRange());
        return get.setTimeRange(like.getTimeRange().getMin(), like.getTimeRange().getMax())
            .setMaxResultsPerColumnFamily(like.getMaxResultsPerColumnFamily())
            .setRowOffsetPerColumnFamily(like.getRowOffsetPerColumnFamily())
            .setLoadColumnFamiliesOnDemand(false)
            .setCheckExistenceOnly(dice.oneIn(10));
    }

    Scan scan() throws IOException {
        RandomFilters filters = new RandomFilters(dice, hasHistory);
        filters.isReversed = dice.oneIn(3);
        Scan scan = selection(dice.oneIn(hasHistory ? 2 : 8) ? null : filters)
                        .setReversed(filters.isReversed);
        Filter filter = scan.getFilter();
        byte[][] ends = {dice.bound(), dice.bound()};

        Arrays.sort(
            ends, filters.isReversed ? Bytes.BYTES_COMPARATOR.reversed() : Bytes.BYTES_COMPARATOR);
        if (dice.oneIn(3)) {
            scan.withStartRow(ends[0], dice.nextBoolean());
        }
        if (dice.oneIn(3)) {
            scan.withStopRow(ends[1], dice.nextBoolean());
        }
        if (dice.oneIn(5)) {
            scan.setLimit(dice.between(1, 8));
        }
        if (dice.oneIn(4)) {
            scan.setCaching(dice.between(1, 8));
        }
        if (dice.oneIn(6) && scan.getLimit() < 0 && (filter == null || !filter.hasFilterRow())) {
            scan.setBatch(dice.between(1, 5));
        }
        if (dice.oneIn(8)) {
            // Each server measures a page in its own way, and what such a filter ends depends on it.
            int size = dice.pick(1, 300, 2000);
            scan.setMaxResultSize(filters.mayStop ? 1 : size);
        }
        return scan.setAllowPartialResults(dice.oneIn(8) && scan.getLimit() < 0)
            .setReadType(dice.pick(Scan.ReadType.values()));
    }
}

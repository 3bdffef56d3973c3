import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.*;
import java.util.function.Supplier;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter.RowRange;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Pair;

/** One random tree of filters. It leaves out the cases that docs/serve.md lists as different. */
class RandomFilters {
    static final byte[] COUNTER = Bytes.toBytes("n");
    static final byte[] DECIMAL = Bytes.toBytes("p");
    static final int ANY = 1, SKIP = 2, WHILE = 4;

    final Dice dice;
    final boolean hasHistory;
    boolean isGet, isReversed, readsOneFamily;

    /** Whether HBase comes upon no row from which the read selects nothing. */
    boolean seesEveryRow;

    /** A tree has either filters that can end the scan at any cell, or ones that seek to rows. */
    final boolean mayStop;

    RandomFilters(Dice dice, boolean hasHistory) {
        this.dice = dice;
        this.hasHistory = hasHistory;
        mayStop = dice.oneIn(4);
    }

    static BigDecimal decimal(Dice dice) {
        BigInteger digits = BigInteger.valueOf(dice.pick(0, 1, -1, 10, 128, -128, -256, 255, 1000));
        return new BigDecimal(
            digits.multiply(BigInteger.TEN.pow(dice.pick(0, 0, 30))), dice.pick(0, 1, -2, 30));
    }

    CompareOperator operator() {
        return CompareOperator.values()[dice.nextInt(6)];
    }

    ByteArrayComparable comparator(Supplier<byte[]> like) {
        switch (dice.nextInt(10)) {
        case 0:
        case 1:
            return new BinaryPrefixComparator(like.get());
        case 2:
            return new BitComparator(like.get(), dice.pick(BitComparator.BitwiseOp.values()));
        case 3:
            return new SubstringComparator(dice.pick("a", "B", "", "1"));
        case 4:
            return new RegexStringComparator(dice.pick("^a", "[bg]$", "^.?$", "(?i)ab|c"));
        case 5:
            return dice.oneIn(3) ? new NullComparator() : new BinaryComparator(like.get());
        default:
            return new BinaryComparator(like.get());
        }
    }

    Filter columnValue() {
        byte[] family = dice.family();
        byte[] qualifier = dice.pick(dice.qualifier(), dice.qualifier(), COUNTER, DECIMAL);
        ByteArrayComparable comparator = qualifier == COUNTER
            ? new LongComparator(dice.between(-3, 3))
            : qualifier == DECIMAL ? new BigDecimalComparator(decimal(dice))
                                   : comparator(dice::value);

        if (dice.oneIn(4)) {
            return new ColumnValueFilter(family, qualifier, operator(), comparator);
        }
        if (dice.oneIn(4)) {
            return dice.oneIn(2) ? new DependentColumnFilter(family, qualifier, dice.nextBoolean())
                                 : new DependentColumnFilter(
                                     family, qualifier, dice.nextBoolean(), operator(), comparator);
        }
        SingleColumnValueFilter filter = dice.oneIn(3)
            ? new SingleColumnValueExcludeFilter(family, qualifier, operator(), comparator)
            : new SingleColumnValueFilter(family, qualifier, operator(), comparator);
        filter.setFilterIfMissing(dice.nextBoolean());
        filter.setLatestVersionOnly(dice.nextBoolean());
        return filter;
    }

    RowRange rowRange() {
        byte[][] ends = {dice.bound(), dice.bound()};
        Arrays.sort(ends, Bytes.BYTES_COMPARATOR);
        boolean isOneRow = Bytes.equals(ends[0], ends[1]);
        return new RowRange(dice.oneIn(8) ? null : ends[0], dice.nextBoolean(),
            dice.oneIn(8) && !isReversed ? null : ends[1], isOneRow || dice.nextBoolean());
    }

    Pair<byte[], byte[]> fuzzyKey() {
        byte[] mask = new byte[dice.between(1, 3)];
        for (int i = 0; i < mask.length; i++) {
            mask[i] = (byte) dice.nextInt(2);
        }
        return new Pair<>(dice.key(mask.length), mask);
    }

    Filter rowSeeker() {
        switch (dice.nextInt(3)) {
        case 0:
            return new PrefixFilter(dice.bound());
        case 1:
            return new MultiRowRangeFilter(dice.several(1, 3, this::rowRange));
        default:
            return new FuzzyRowFilter(dice.several(1, 3, this::fuzzyKey));
        }
    }

    Filter columnSeeker() {
        switch (dice.nextInt(5)) {
        case 0:
            return new ColumnPrefixFilter(dice.qualifier());
        case 1:
            Set<String> prefixes =
                new TreeSet<>(dice.several(0, 3, () -> dice.pick("ab", "b", "c", "n")));
            return new MultipleColumnPrefixFilter(
                Bytes.toByteArrays(prefixes.toArray(new String[0])));
        case 2:
            return new ColumnRangeFilter(dice.oneIn(4) ? null : dice.qualifier(),
                dice.nextBoolean(), dice.oneIn(4) ? null : dice.qualifier(), dice.nextBoolean());
        case 3:
            return new ColumnPaginationFilter(dice.nextInt(4), dice.qualifier());
        default:
            return new TimestampsFilter(dice.several(0, 3, dice::timestamp), !hasHistory);
        }
    }

    Filter byRowKey() {
        switch (dice.nextInt(6)) {
        case 0:
            return new InclusiveStopFilter(dice.bound());
        case 1:
            return new RandomRowFilter(dice.pick(-1f, 0f, 1f, 2f));
        case 2:
            return new RowFilter(
                operator(), new BinaryComponentComparator(dice.key(2), dice.nextInt(2)));
        default:
            return new RowFilter(operator(), comparator(dice::bound));
        }
    }

    Filter byCell() {
        switch (dice.nextInt(12)) {
        case 0:
            return new FamilyFilter(operator(), comparator(dice::family));
        case 1:
        case 2:
            return new QualifierFilter(operator(), comparator(dice::qualifier));
        case 3:
            return new KeyOnlyFilter(dice.nextBoolean());
        case 4:
            return new FirstKeyOnlyFilter();
        case 5:
            Set<byte[]> qualifiers = new TreeSet<>(Bytes.BYTES_COMPARATOR);
            qualifiers.addAll(dice.several(0, 2, dice::qualifier));
            return new FirstKeyValueMatchingQualifiersFilter(qualifiers);
        case 6:
            return new ColumnPaginationFilter(dice.nextInt(4), dice.nextInt(4));
        case 7:
            return new TimestampsFilter(dice.several(0, 3, dice::timestamp));
        case 8:
            return new PageFilter(dice.nextInt(5));
        default:
            return new ValueFilter(
                dice.oneIn(30) ? CompareOperator.NO_OP : operator(), comparator(dice::value));
        }
    }

    /** `within` has the flags of all that the filter lies in. */
    Filter tree(int depth, int within) {
        int kind = depth < 3 && dice.oneIn(2 + depth) ? dice.nextInt(6) : 6 + dice.nextInt(12);
        boolean mayJudgeKeys = (within & WHILE) == 0 || seesEveryRow;

        if (kind < 4) {
            boolean isAny = kind < 2;
            return new FilterList(
                isAny ? FilterList.Operator.MUST_PASS_ONE : FilterList.Operator.MUST_PASS_ALL,
                dice.several(
                    dice.oneIn(20) ? 0 : 2, 3, () -> tree(depth + 1, within | (isAny ? ANY : 0))));
        } else if (kind == 4) {
            return new SkipFilter(tree(depth + 1, within | SKIP));
        } else if (kind == 5 && mayStop) {
            return new WhileMatchFilter(tree(depth + 1, within | WHILE));
        } else if (kind == 6 && mayStop && (isGet || readsOneFamily)) {
            return new ColumnCountGetFilter(dice.nextInt(8));
        } else if ((kind == 7 || kind == 8) && mayJudgeKeys && (within & SKIP) == 0
            && (!mayStop || isGet)) {
            return rowSeeker();
        } else if ((kind == 9 || kind == 10) && !(isReversed && (within & ANY) != 0)) {
            return columnSeeker();
        } else if (kind == 11 && mayJudgeKeys) {
            return byRowKey();
        }
        return kind == 12 || kind == 13 ? columnValue() : byCell();
    }

    Filter tree() {
        return mayStop && dice.oneIn(4) ? new WhileMatchFilter(tree(1, WHILE)) : tree(0, 0);
    }
}

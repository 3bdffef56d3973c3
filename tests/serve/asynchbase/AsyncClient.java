import com.stumbleupon.async.Deferred;
import java.util.*;
import org.hbase.async.*;

/** `AsyncClient ZOOKEEPER` prints what it sees of the table t, which has the family d. */
public class AsyncClient {
    static void print(String label, List<KeyValue> row) {
        for (KeyValue cell : row) {
            System.out.println(label + " " + new String(cell.key()) + "=" + new String(cell.value()));
        }
    }

    static void run(HBaseClient client) throws Exception {
        List<Deferred<Object>> puts = new ArrayList<>();
        for (String row : List.of("a", "m", "z")) {
            puts.add(client.put(new PutRequest("t", row, "d", "q", "1")));
        }
        Deferred.group(puts).join();
        client.append(new AppendRequest("t", "m", "d", "q", "2")).join();
        print("get", client.get(new GetRequest("t", "m")).join());
        for (String value : List.of("0", "1")) {
            PutRequest put = new PutRequest("t", "z", "d", "q", "3");
            System.out.println("if " + value + " " + client.compareAndSet(put, value).join());
        }

        org.hbase.async.Scanner scanner = client.newScanner("t");
        for (List<ArrayList<KeyValue>> rows; (rows = scanner.nextRows(1).join()) != null;) {
            rows.forEach(row -> print("scan", row));
        }
    }

    public static void main(String[] arguments) throws Exception {
        HBaseClient client = new HBaseClient(arguments[0]);
        try {
            run(client);
        } finally {
            client.shutdown().join();
        }
    }
}

import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * The local disk, without modes. Lacking its native library, Hadoop runs the program chmod for each
 * file and folder that it makes, which is much of what creating and dropping a table costs.
 */
public final class PlainFileSystem extends LocalFileSystem {
    public PlainFileSystem() {
        super(new RawLocalFileSystem() {
            @Override
            public void setPermission(Path path, FsPermission permission) {}
        });
    }
}

import java.io.ByteArrayOutputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.zip.Deflater;

/**
 * Java code of known shape: Shapes SECONDS PART...
 *
 * All parts run in turn, each for that much CPU time, in a thread that is called "measured".
 * It must compile with JDK 8.
 */
public class Shapes {
    public static volatile long sink;
    static final String SECRET = String.valueOf(System.getenv("SECRET"));

    /** The tests forbid the JVM to inline it. */
    public static long spin(int count) {
        long total = SECRET.length();
        for (int i = 0; i < count; i++)
            total = total * 31 + (total >> 7) + i;
        return total;
    }

    static long inner() {
        return spin(300) + 1;
    }

    static long middle() {
        return inner() + 1;
    }

    static void inlining() {
        for (int i = 0; i < 1000; i++)
            sink += middle();
    }

    /** The tests forbid the JVM to compile it. */
    static long slow() {
        return spin(3);
    }

    static long fast() {
        return slow() + 1;
    }

    /** Most of its time goes into prologues, epilogues and adapters. */
    static void mixing() {
        for (int i = 0; i < 10000; i++)
            sink += fast();
    }

    interface Account {
        long settle();
    }

    static class Cash implements Account {
        public long settle() {
            return spin(1);
        }
    }

    static class Card implements Account {
        public long settle() {
            return spin(2);
        }
    }

    static class Loan implements Account {
        public long settle() {
            return spin(3);
        }
    }

    static final Account[] ACCOUNTS = {new Cash(), new Card(), new Loan()};

    static void dispatch() {
        for (int i = 0; i < 10000; i++)
            sink += ACCOUNTS[i % 3].settle();
    }

    static final byte[] TEXT = new byte[1 << 18], PACKED = new byte[1 << 18];

    static void natives() {
        Deflater deflater = new Deflater();
        System.arraycopy(TEXT, 0, PACKED, 0, TEXT.length);
        deflater.setInput(TEXT);
        deflater.finish();
        deflater.deflate(PACKED);
        deflater.end();
    }

    public static class Made00000 implements Runnable {
        public void run() {
            for (int i = 0; i < 2000; i++)
                sink += step00000();
        }

        long step00000() {
            return spin(20000);
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static String template;
    static int serial = 10000;

    static void via0(Runnable made) {
        made.run();
    }

    static void via1(Runnable made) {
        made.run();
    }

    static Runnable make() throws Exception {
        byte[] bytes = template.replace("00000", Integer.toString(++serial)).getBytes("ISO-8859-1");
        return (Runnable) new Loader().define(bytes).getConstructor().newInstance();
    }

    /** Each round's class is unloaded, and the next takes its place in memory. */
    static void unloading() throws Exception {
        if (serial % 2 == 1)
            via0(make());
        else
            via1(make());
        System.gc();
    }

    static void shortNap() throws Exception {
        Thread.sleep(1);
    }

    static void longNap() throws Exception {
        Thread.sleep(60);
    }

    static void naps() throws Exception {
        for (int i = 0; i < 20; i++)
            shortNap();
        longNap();
    }

    static long clock(String part) {
        return part.equals("naps") ? System.nanoTime()
                                   : ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void repeat(String part, double seconds) throws Exception {
        for (long end = clock(part) + (long) (seconds * 1e9); clock(part) < end;) {
            switch (part) {
            case "inlining": inlining(); break;
            case "mixing": mixing(); break;
            case "dispatch": dispatch(); break;
            case "natives": natives(); break;
            case "unloading": unloading(); break;
            case "naps": naps(); break;
            default: throw new IllegalArgumentException(part);
            }
        }
    }

    static void nameThread(String name) throws Exception {
        try (FileOutputStream comm = new FileOutputStream("/proc/thread-self/comm")) {
            comm.write(name.getBytes());
        }
    }

    public static void main(String[] words) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        InputStream file = Shapes.class.getResourceAsStream("Shapes$Made00000.class");
        for (int next = file.read(); next >= 0; next = file.read())
            bytes.write(next);
        template = bytes.toString("ISO-8859-1");
        clock("");
        nameThread("measured");
        for (int i = 1; i < words.length; i++)
            repeat(words[i], Double.parseDouble(words[0]));
        nameThread("ending");
        // One nap is 4% of the time, and cgrec needs a living JVM to read the last one's stack.
        if (words[words.length - 1].equals("naps"))
            Thread.sleep(200);
    }
}

package io.headwater.kafka;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** All clients of a process that are given the same name, or none. It is one job, so its reads link to its writes. */
final class Application {
    private static final int MAX_TOPICS = 2_000;
    private static final Pattern STREAMS_INTERNAL =
            Pattern.compile(".*-(changelog|repartition|subscription-(registration|response)(-[0-9]+)?-topic)");
    private static final Map<String, Application> ALL = new ConcurrentHashMap<>();

    final Settings settings;
    final String namespace;

    private final Map<String, Topic> topics = new ConcurrentHashMap<>();
    private final AtomicInteger rangesHeld = new AtomicInteger();
    private volatile String group = "";
    private volatile String clientId = "";
    private volatile String streamsId = "";
    private int openClients;

    private Application(Settings settings, String namespace) {
        this.settings = settings;
        this.namespace = namespace;
    }

    static Application of(Settings settings, String namespace, Map<String, ?> configs) {
        String busTopic = settings.get("bus.topic");
        return ALL.computeIfAbsent(String.join("\n", settings.get("url"), busTopic, settings.get("application")), key -> {
            Application application = new Application(settings, namespace);
            Reporter.start(application, busTopic.isEmpty() ? new Server(settings) : new Bus(settings, configs));
            return application;
        });
    }

    synchronized void opened(String groupId, String client) {
        openClients++;
        group = Settings.firstOf(group, groupId);
        if (client.contains("-StreamThread-")) {
            streamsId = Settings.firstOf(streamsId, groupId);
        } else if (!client.startsWith("producer-") && !client.startsWith("consumer-")) {
            clientId = Settings.firstOf(clientId, client);
        }
    }

    synchronized void closed() {
        openClients--;
        notifyAll();
    }

    synchronized void awaitClosed(long millis) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        while (openClients > 0 && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }

    /** The group comes first among the defaults, as a scan of the broker knows the job by it. */
    String name() {
        String service = System.getenv("OTEL_SERVICE_NAME");
        return Settings.firstOf(settings.get("application"), streamsId, group, service, clientId, Build.PROGRAM);
    }

    boolean isStreams() {
        return !streamsId.isEmpty();
    }

    /** Null once there are too many. */
    Topic topic(Topic.Key key) {
        if (topics.size() < MAX_TOPICS) {
            return topics.computeIfAbsent(key.id(), id -> new Topic(key, rangesHeld));
        }
        Topic known = topics.get(key.id());
        if (known == null) {
            Log.warn("only the first " + MAX_TOPICS + " topics are reported.");
        }
        return known;
    }

    List<Topic> topics() {
        return new ArrayList<>(topics.values());
    }

    /** What Kafka Streams writes only to read it back is inside the job, not between jobs. */
    boolean isInternal(Topic topic) {
        String name = topic.key.name;
        return isStreams() && name.startsWith(streamsId + "-") && STREAMS_INTERNAL.matcher(name).matches();
    }
}

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;

/** Prints a line for each load: its name, then nanoseconds of the whole process's CPU a record, idle and real. URL COUNT ROUNDS */
public class InterceptorCost {
    static final int TOPICS = 8;
    static final int PARTITIONS = 64;
    static final byte[] VALUE = Arrays.copyOf(new byte[] {0, 0, 0, 0, 7}, 200);
    static int count;
    static int rounds;
    static Object sink;

    static class Idle implements ProducerInterceptor<Object, Object>, ConsumerInterceptor<Object, Object> {
        public void configure(Map<String, ?> configs) {}
        public ProducerRecord<Object, Object> onSend(ProducerRecord<Object, Object> record) { return record; }
        public void onAcknowledgement(RecordMetadata metadata, Exception exception) {}
        public ConsumerRecords<Object, Object> onConsume(ConsumerRecords<Object, Object> all) { return all; }
        public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}
        public void close() {}
    }

    public static void main(String[] args) throws Exception {
        count = Integer.parseInt(args[1]);
        rounds = Integer.parseInt(args[2]);
        Object real = Class.forName("io.headwater.kafka.LineageInterceptor").getConstructor().newInstance();
        ((ProducerInterceptor<?, ?>) real).configure(Map.of(
                "bootstrap.servers", "kafka.example.com:9092", "headwater.url", args[0], "headwater.interval.ms", 1000));
        compare("producer, batches of 100", real, interceptor -> produce(interceptor, 100, 0));
        compare("producer, no batches, shared partitions", real, interceptor -> produce(interceptor, 1, 1));
        compare("consumer, polls of 500", real, interceptor -> consume(interceptor, 500));
        compare("consumer, polls of 1", real, interceptor -> consume(interceptor, 1));
    }

    static void compare(String name, Object real, Consumer<Object> load) {
        var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        Object[] interceptors = {new Idle(), real};
        double[][] costs = new double[2][rounds];
        for (int round = 0; round < rounds; round++) {
            for (int side = 0; side < 2; side++) {
                long before = system.getProcessCpuTime();
                load.accept(interceptors[side]);
                costs[side][round] = (system.getProcessCpuTime() - before) / (double) count;
            }
        }
        Arrays.sort(costs[0]);
        Arrays.sort(costs[1]);
        System.out.println(name + "\t" + costs[0][rounds / 2] + "\t" + costs[1][rounds / 2]);
    }

    static TopicPartition[] partitions() {
        TopicPartition[] all = new TopicPartition[TOPICS * PARTITIONS];
        Arrays.setAll(all, i -> new TopicPartition(("payments.topic-" + i % TOPICS).intern(), i / TOPICS));
        return all;
    }

    /** {@code gap} is how many of another producer's records follow each batch. */
    @SuppressWarnings("unchecked")
    static void produce(Object given, int batch, int gap) {
        var interceptor = (ProducerInterceptor<Object, Object>) given;
        TopicPartition[] partitions = partitions();
        for (int turn = 0; turn < count / batch; turn++) {
            TopicPartition partition = partitions[turn % partitions.length];
            long base = (long) (turn / partitions.length) * (batch + gap);
            for (int index = 0; index < batch; index++) {
                sink = interceptor.onSend(new ProducerRecord<>(partition.topic(), VALUE));
                RecordMetadata metadata = new RecordMetadata(partition, base, index, 0, 0, VALUE.length);
                sink = metadata;
                interceptor.onAcknowledgement(metadata, null);
            }
        }
    }

    @SuppressWarnings("unchecked")
    static void consume(Object given, int batch) {
        var interceptor = (ConsumerInterceptor<Object, Object>) given;
        TopicPartition[] partitions = partitions();
        for (int turn = 0; turn < count / batch; turn++) {
            TopicPartition partition = partitions[turn % partitions.length];
            long base = (long) (turn / partitions.length) * batch;
            List<ConsumerRecord<Object, Object>> records = new ArrayList<>(batch);
            for (int index = 0; index < batch; index++) {
                records.add(new ConsumerRecord<>(partition.topic(), partition.partition(), base + index, null, VALUE));
            }
            sink = interceptor.onConsume(new ConsumerRecords<>(Map.of(partition, records), Map.of()));
        }
    }
}

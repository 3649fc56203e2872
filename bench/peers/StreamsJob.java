import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;

/**
 * The main job in Kafka Streams, exactly once and with its own dead letter topic.
 * Arguments: BROKERS FROM TO DEAD RECORDS COMMIT_MS. Prints the seconds from its first record to its last commit.
 */
public class StreamsJob {
  private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  private static byte[] clean(byte[] value) throws IOException {
    JsonNode deal = JSON.readTree(value);
    double amount = deal.path("amount").asDouble(0);
    if (!deal.hasNonNull("record_id")) throw new IllegalArgumentException("record_id is missing");
    if (amount < 0) throw new IllegalArgumentException("amount is negative");
    return JSON.writeValueAsBytes(JSON.createObjectNode()
        .put("record_id", deal.get("record_id").asText())
        .put("amount", amount)
        .put("stage", deal.path("stage").asText("Unknown"))
        .put("_processed_at", Instant.now().toString()));
  }

  public static void main(String[] arguments) throws InterruptedException {
    Properties config = new Properties();
    config.put("application.id", arguments[2]);
    config.put("bootstrap.servers", arguments[0]);
    config.put("state.dir", "streams-state");
    config.put("processing.guarantee", "exactly_once_v2");
    config.put("processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);
    config.put("errors.dead.letter.queue.topic.name", arguments[3]);
    config.put("default.key.serde", Serdes.ByteArraySerde.class);
    config.put("default.value.serde", Serdes.ByteArraySerde.class);
    config.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    config.put("commit.interval.ms", arguments[5]);
    config.put("producer.batch.size", 1 << 19);

    long records = Long.parseLong(arguments[4]);
    AtomicLong seen = new AtomicLong();
    AtomicLong start = new AtomicLong();
    CountDownLatch done = new CountDownLatch(1);
    StreamsBuilder builder = new StreamsBuilder();
    builder.<byte[], byte[]>stream(arguments[1]).mapValues(value -> {
      long count = seen.incrementAndGet();
      if (count == 1) start.set(System.nanoTime());
      if (count == records) done.countDown();
      try {
        return clean(value);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }).to(arguments[2]);
    try (KafkaStreams streams = new KafkaStreams(builder.build(), config)) {
      streams.start();
      done.await();
    }
    System.out.println((System.nanoTime() - start.get()) / 1e9);
  }
}

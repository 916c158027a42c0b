package io.headwater.kafka;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Unsent events: a file each in the spool folder, or where that is unset or full, one in memory. */
final class Outbox {
    private static final int MAX_FILES = 10_000;
    private static final String SUFFIX = ".report.json";

    private final String folder;
    private volatile byte[] held;

    Outbox(Settings settings) {
        folder = settings.get("spool.dir");
    }

    boolean hasRoom() {
        return held == null;
    }

    boolean isOnDisk() {
        return !folder.isEmpty();
    }

    void add(String event) {
        byte[] bytes = event.getBytes(StandardCharsets.UTF_8);
        if (!isOnDisk() || !save(bytes)) {
            held = bytes;
        }
    }

    /** Whether nothing is left. Processes may share the folder, as a report that arrives twice changes nothing. */
    boolean sendTo(Destination destination) throws InterruptedException {
        try {
            for (Path file : files()) {
                try {
                    if (!destination.deliver(Files.readAllBytes(file))) {
                        return false;
                    }
                    Files.delete(file);
                } catch (NoSuchFileException sentByAnother) {
                    continue;
                }
            }
        } catch (IOException | UncheckedIOException | InvalidPathException error) {
            warnOf(error);
        }
        byte[] event = held;
        if (event != null && destination.deliver(event)) {
            held = null;
        }
        return hasRoom();
    }

    private boolean save(byte[] event) {
        try {
            if (files().size() >= MAX_FILES) {
                Log.warn("headwater.spool.dir holds " + MAX_FILES + " reports, so newer offsets wait in memory.");
                return false;
            }
            String name = String.format(Locale.ROOT, "%015d-%s", System.currentTimeMillis(), UUID.randomUUID());
            Path draft = Files.createDirectories(Path.of(folder)).resolve("." + name);
            try {
                Files.write(draft, event, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
                Files.move(draft, draft.resolveSibling(name + SUFFIX), StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
            return true;
        } catch (IOException | UncheckedIOException | InvalidPathException error) {
            warnOf(error);
            return false;
        }
    }

    private List<Path> files() throws IOException {
        if (!isOnDisk() || !Files.isDirectory(Path.of(folder))) {
            return List.of();
        }
        try (Stream<Path> all = Files.list(Path.of(folder))) {
            return all.filter(file -> file.toString().endsWith(SUFFIX)).sorted().collect(Collectors.toList());
        }
    }

    private static void warnOf(Exception error) {
        Log.warn("headwater.spool.dir cannot be used (" + error.getClass().getSimpleName() + "), so reports wait in memory.");
    }
}

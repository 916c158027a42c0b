package io.headwater.kafka;

/** Where reports go. */
interface Destination {
    int TIMEOUT_MILLIS = 10_000;

    /** False if the event is to be tried again. One that can never be taken is dropped, with a warning. */
    boolean deliver(byte[] event) throws InterruptedException;
}

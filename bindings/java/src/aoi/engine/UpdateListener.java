package aoi.engine;

/** Hears whose changes to send to whom. */
@FunctionalInterface
public interface UpdateListener {
    /** The target has moved, turned, got a new tag or been touched, and the observer is due word of it. */
    void onUpdate(long observer, long target);
}

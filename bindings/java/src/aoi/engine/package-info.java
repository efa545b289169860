/** An area-of-interest engine. Start at {@link aoi.engine.World}. */
package aoi.engine;

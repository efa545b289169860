using System;
using System.Runtime.InteropServices;

namespace AoiEngine
{
    /// <summary>Frees a world that was never disposed, and turns a call on a disposed one into an exception.</summary>
    internal sealed class WorldHandle : SafeHandle
    {
        public WorldHandle() : base(IntPtr.Zero, true) { }

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            Native.aoi_world_free(handle);
            return true;
        }
    }

    /// <summary>An array that is reused, and only ever grows.</summary>
    internal sealed class Buffer<T> where T : struct
    {
        private T[] items = new T[1];

        public T[] Reserve(int count)
        {
            if (count > items.Length) items = new T[Math.Max(count, 2 * items.Length)];
            return items;
        }

        /// <summary>Results are copied, so that a span that is kept too long is stale but never dangles.</summary>
        public unsafe ReadOnlySpan<T> Copy(WorldHandle owner, void* source, UIntPtr count)
        {
            var native = new ReadOnlySpan<T>(source, checked((int)count));
            native.CopyTo(Reserve(native.Length));
            GC.KeepAlive(owner);
            return new ReadOnlySpan<T>(items, 0, native.Length);
        }
    }

    internal static class Flags
    {
        public static uint If(bool isSet, uint bit) => isSet ? bit : 0;

        public static bool Has(uint flags, uint bit) => (flags & bit) != 0;

        public static T? Optional<T>(uint flags, uint bit, T value) where T : struct =>
            Has(flags, bit) ? value : (T?)null;
    }
}

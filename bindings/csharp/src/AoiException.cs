using System;

namespace AoiEngine
{
    /// <summary>Why a call was refused. More may be added.</summary>
    public enum AoiError
    {
        /// <summary>A number or a length is not valid.</summary>
        Invalid = Native.AOI_INVALID,
        /// <summary>An id is not in the world.</summary>
        UnknownEntity = Native.AOI_UNKNOWN_ENTITY,
        /// <summary>A limit is reached.</summary>
        Full = Native.AOI_FULL,
        /// <summary>A bug in the library. The world can only be disposed now.</summary>
        Broken = Native.AOI_BROKEN,
    }

    /// <summary>A refused call. It changed nothing, and the message names the cause.</summary>
    public sealed class AoiException : Exception
    {
        internal AoiException(AoiError error, string message) : base(message) { Error = error; }

        /// <summary>The kind of cause.</summary>
        public AoiError Error { get; }
    }
}

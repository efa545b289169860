using System;
using System.Collections.Generic;

namespace AoiEngine
{
    /// <summary>Beyond a distance, updates come only at every so many ticks.</summary>
    public readonly struct Tier
    {
        /// <summary>A tier.</summary>
        public Tier(float beyond, ushort every)
        {
            Beyond = beyond;
            Every = every;
        }

        /// <summary>The distance from which it applies.</summary>
        public float Beyond { get; }

        /// <summary>The ticks between updates.</summary>
        public ushort Every { get; }
    }

    /// <summary>How an observer filters, limits and schedules what it sees. A world copies it on insert.</summary>
    public sealed class Rules
    {
        private const int MostTiers = 4;

        /// <summary>The ids that it never sees.</summary>
        public List<ulong> Hide { get; } = new List<ulong>();

        /// <summary>The ids that it always sees.</summary>
        public List<ulong> Show { get; } = new List<ulong>();

        /// <summary>Up to four tiers, the nearest first.</summary>
        public List<Tier> Tiers { get; } = new List<Tier>();

        /// <summary>The layers that it sees, as bits; null for the first.</summary>
        public uint? Layers { get; set; }

        /// <summary>The bits of stealth that it sees through.</summary>
        public uint Detects { get; set; }

        /// <summary>It sees what the members of its group see.</summary>
        public bool GroupSight { get; set; }

        /// <summary>If false it is only an eye for others, and gets no events.</summary>
        public bool Diffs { get; set; } = true;

        /// <summary>It is a trigger zone, which reports only what is really in it.</summary>
        public bool Sensor { get; set; }

        /// <summary>The ticks for which a newcomer must stay in view before it enters.</summary>
        public ushort Dwell { get; set; }

        /// <summary>The ticks for which it keeps one that went out of view.</summary>
        public ushort Linger { get; set; }

        /// <summary>The most that enter in one tick.</summary>
        public uint? MaxEnters { get; set; }

        /// <summary>The most that it sees at once.</summary>
        public uint? MaxVisible { get; set; }

        /// <summary>The most updates that it is due in one tick.</summary>
        public uint? MaxUpdates { get; set; }

        /// <summary>Copies the hidden and then the shown ids to <paramref name="lists"/>, and steps past them.</summary>
        internal unsafe AoiRules ToNative(ref ulong* lists)
        {
            var raw = new AoiRules
            {
                size = (uint)sizeof(AoiRules),
                flags = Flags.If(Layers.HasValue, Native.AOI_RULES_HAS_LAYERS)
                    | Flags.If(MaxEnters.HasValue, Native.AOI_RULES_HAS_MAX_ENTERS)
                    | Flags.If(MaxVisible.HasValue, Native.AOI_RULES_HAS_MAX_VISIBLE)
                    | Flags.If(MaxUpdates.HasValue, Native.AOI_RULES_HAS_MAX_UPDATES)
                    | Flags.If(GroupSight, Native.AOI_RULES_GROUP_SIGHT)
                    | Flags.If(Sensor, Native.AOI_RULES_SENSOR)
                    | Flags.If(!Diffs, Native.AOI_RULES_NO_DIFFS),
                layers = Layers ?? 0,
                detects = Detects,
                dwell = Dwell,
                linger = Linger,
                max_enters = MaxEnters ?? 0,
                max_visible = MaxVisible ?? 0,
                max_updates = MaxUpdates ?? 0,
                hide = lists,
                hide_count = (uint)Hide.Count,
                show = lists + Hide.Count,
                show_count = (uint)Show.Count,
            };
            for (int index = 0; index < Tiers.Count; index++)
            {
                // To the library, an `every` of 0 ends the list.
                if (index == MostTiers || Tiers[index].Every == 0)
                    throw new AoiException(AoiError.Invalid, "`Tiers` holds at most 4, each with an `Every` of 1 or more");
                raw.tier_beyond[index] = Tiers[index].Beyond;
                raw.tier_every[index] = Tiers[index].Every;
            }
            for (int index = 0; index < raw.hide_count; index++) *lists++ = Hide[index];
            for (int index = 0; index < raw.show_count; index++) *lists++ = Show[index];
            return raw;
        }

        internal static unsafe Rules FromNative(AoiRules* raw)
        {
            uint flags = raw->flags;
            var rules = new Rules
            {
                Layers = Flags.Optional(flags, Native.AOI_RULES_HAS_LAYERS, raw->layers),
                Detects = raw->detects,
                GroupSight = Flags.Has(flags, Native.AOI_RULES_GROUP_SIGHT),
                Diffs = !Flags.Has(flags, Native.AOI_RULES_NO_DIFFS),
                Sensor = Flags.Has(flags, Native.AOI_RULES_SENSOR),
                Dwell = (ushort)raw->dwell,
                Linger = (ushort)raw->linger,
                MaxEnters = Flags.Optional(flags, Native.AOI_RULES_HAS_MAX_ENTERS, raw->max_enters),
                MaxVisible = Flags.Optional(flags, Native.AOI_RULES_HAS_MAX_VISIBLE, raw->max_visible),
                MaxUpdates = Flags.Optional(flags, Native.AOI_RULES_HAS_MAX_UPDATES, raw->max_updates),
            };
            rules.Hide.AddRange(new ReadOnlySpan<ulong>(raw->hide, (int)raw->hide_count).ToArray());
            rules.Show.AddRange(new ReadOnlySpan<ulong>(raw->show, (int)raw->show_count).ToArray());
            for (int index = 0; index < MostTiers && raw->tier_every[index] > 0; index++)
                rules.Tiers.Add(new Tier(raw->tier_beyond[index], (ushort)raw->tier_every[index]));
            return rules;
        }
    }
}

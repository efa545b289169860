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
    public sealed partial class Rules
    {
        private const int MostTiers = 4;

        /// <summary>The ids that it never sees.</summary>
        public List<ulong> Hide { get; } = new List<ulong>();

        /// <summary>The ids that it always sees.</summary>
        public List<ulong> Show { get; } = new List<ulong>();

        /// <summary>Up to four tiers, the nearest first.</summary>
        public List<Tier> Tiers { get; } = new List<Tier>();

        /// <summary>Copies the hidden and then the shown ids to <paramref name="lists"/>, and steps past them.</summary>
        internal unsafe AoiRules ToNative(ref ulong* lists)
        {
            var raw = new AoiRules
            {
                size = (uint)sizeof(AoiRules),
                hide = lists,
                hide_count = (uint)Hide.Count,
                show = lists + Hide.Count,
                show_count = (uint)Show.Count,
            };
            WriteSettings(ref raw);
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
            var rules = new Rules();
            rules.ReadSettings(*raw);
            rules.Hide.AddRange(new ReadOnlySpan<ulong>(raw->hide, (int)raw->hide_count).ToArray());
            rules.Show.AddRange(new ReadOnlySpan<ulong>(raw->show, (int)raw->show_count).ToArray());
            for (int index = 0; index < MostTiers && raw->tier_every[index] > 0; index++)
                rules.Tiers.Add(new Tier(raw->tier_beyond[index], (ushort)raw->tier_every[index]));
            return rules;
        }
    }
}

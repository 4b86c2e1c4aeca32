<?xml version="1.0" encoding="UTF-8"?>
<!--
  The instruction set of Adreno 6xx and 7xx, as a map between the members of `Instruction` (instruction.h), the bits of
  a 64-bit word and assembly text. docs/adreno-internals.md explains the elements. Bit lists run from the least
  significant piece up, and every bit that a form does not mention is zero. `needs` asks the chip's `Core` (core.h).
-->
<instruction-set>
  <prefix member="sy" words="|(sy)"/>
  <prefix member="ss" words="|(ss)"/>
  <prefix member="eq" words="|(eq)"/>
  <prefix member="jp" words="|(jp)"/>
  <prefix member="sat" words="|(sat)"/>
  <prefix member="repeat" words="|(rpt1)|(rpt2)|(rpt3)|(rpt4)|(rpt5)|(rpt6)|(rpt7)"/>
  <prefix member="nop" words="|(nop1) |(nop2) |(nop3) "/>
  <prefix member="ul" words="|(ul)"/>

  <spelling member="ei" words="|(ei)"/>
  <spelling member="condition" words="lt|le|gt|ge|eq|ne"/>
  <spelling member="type" words="f16|f32|u16|u32|s16|s32|u8|u64"/>
  <spelling member="source_type" words="f16|f32|u16|u32|s16|s32|u8"/>
  <spelling member="rounding" words="|(even)|(pos_infinity)|(neg_infinity)"/>
  <spelling member="signed_a" words=".unsigned|.mixed"/>
  <spelling member="high" words=".low|.high"/>
  <spelling member="log_cluster" words="1|2|4|8|16"/>
  <spelling member="mask" words="|x|y|xy|z|xz|yz|xyz|w|xw|yw|xyw|zw|xzw|yzw|xyzw"/>
  <spelling member="three_d" words="|.3d"/>
  <spelling member="array" words="|.a"/>
  <spelling member="texel_offset" words="|.o"/>
  <spelling member="project" words="|.p"/>
  <spelling member="shadow" words="|.s"/>
  <spelling member="shuffle" words="none|xor|up|down|none|none|rup|rdown"/>
  <spelling member="typed" words="untyped|typed"/>
  <spelling member="global" words="|.g"/>
  <spelling member="local" words="|.l"/>
  <spelling member="reads" words="|.r"/>
  <spelling member="writes" words="|.w"/>
  <spelling member="offset" number="displacement"/>
  <spelling member="target" number="label"/>

  <!-- Category 0: control flow. -->

  <group name="flow">
    <field member="ss" bits="44"/>
    <field member="eq" bits="48"/>
  </group>
  <group name="target"><field member="target" bits="0:31" signed="yes"/></group>
  <group name="first-predicate">
    <operand member="a" codec="predicate" bits="53:54 52"/>
  </group>

  <family category="0" opcode="55:58 49" syntax="{name}">
    <use group="flow"/>
    <field member="repeat" bits="40:42"/>
    <op name="nop" code="0"/>
    <op name="end" code="6"/>
    <op name="chmask" code="9"/>
    <op name="chsh" code="10"/>
    <op name="shpe" code="24"/>
    <op name="predt" code="29"/>
    <op name="predf" code="30"/>
    <op name="prede" code="31"/>
  </family>
  <family category="0" opcode="55:58 49" syntax="{name} {a}">
    <use group="flow"/>
    <use group="first-predicate"/>
    <op name="kill" code="5"/>
  </family>
  <family category="0" opcode="55:58 49" syntax="{name} #{target}" traits="branch">
    <use group="flow"/>
    <use group="target"/>
    <op name="jump" code="2"/>
    <op name="getone" code="21"/>
    <op name="shps" code="23"/>
  </family>
  <!-- Of the first eight lanes that have any active, all but the last active one branch. -->
  <family category="0" opcode="55:58 49" syntax="{name}.w8 #{target}" traits="branch" needs="has_lane_exchange">
    <fixed bits="52:54" value="2"/>
    <use group="flow"/>
    <use group="target"/>
    <op name="getlast" code="20"/>
  </family>
  <family category="0" opcode="37:39" syntax="{name} {a}, #{target}" traits="branch">
    <fixed bits="55:58" value="1"/>
    <use group="flow"/>
    <use group="target"/>
    <use group="first-predicate"/>
    <op name="br" code="0"/>
    <op name="bany" code="4"/>
    <op name="ball" code="5"/>
  </family>
  <family category="0" opcode="37:39" syntax="{name} {a}, {b}, #{target}" traits="branch">
    <fixed bits="55:58" value="1"/>
    <use group="flow"/>
    <use group="target"/>
    <use group="first-predicate"/>
    <operand member="b" codec="predicate" bits="46:47 45"/>
    <op name="brao" code="1"/>
    <op name="braa" code="2"/>
  </family>

  <!-- Category 1: moves and conversions. -->

  <group name="alu">
    <field member="ss" bits="44"/>
    <field member="ul" bits="45"/>
  </group>
  <group name="move">
    <use group="alu"/>
    <field member="type" bits="46:48"/>
    <field member="source_type" bits="50:52"/>
  </group>

  <family category="1" opcode="57:58" syntax="{mnemonic} {rounding}{dst}, {a}">
    <use group="move"/>
    <field member="repeat" bits="40:41"/>
    <field member="rounding" bits="55:56"/>
    <operand member="dst" codec="move_result" bits="32:39 49" width="type"/>
    <operand member="a" codec="move_source" bits="0:31 53:54" width="source_type"/>
    <field member="a.advance" bits="43"/>
    <choice>
      <case set="type=Type::S16 source_type=Type::S16" test="i.dst.is_register(a0)">
        <text name="mnemonic" is="mova"/>
      </case>
      <case set="type=Type::U16 source_type=Type::U16" test="i.dst.is_register(a1)">
        <text name="mnemonic" is="mova1"/>
      </case>
      <case test="i.type != i.source_type"><text name="mnemonic" is="cov.{source_type}{type}"/></case>
      <case><text name="mnemonic" is="mov.{source_type}{type}"/></case>
    </choice>
    <op name="mov" code="0"/>
  </family>
  <family category="1" opcode="57:58" syntax="{name}.{source_type}{type} {dst}, {c}, {a}, {b}">
    <use group="move"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <operand member="c" codec="register" bits="16:23" width="type"/>
    <operand member="a" codec="register" bits="0:7" width="source_type"/>
    <operand member="b" codec="register" bits="8:15" width="source_type"/>
    <op name="swz" code="2"/>
  </family>
  <!-- gat fills four consecutive registers from any four, and sct does the reverse. -->
  <family category="1" opcode="40:41 57:58" syntax="{name}.{source_type}{type} {dst}, {a}, {b}, {c}, {d}">
    <use group="move"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <operand member="a" codec="register" bits="0:7" width="source_type"/>
    <operand member="b" codec="register" bits="8:15" width="source_type"/>
    <operand member="c" codec="register" bits="16:23" width="source_type"/>
    <operand member="d" codec="register" bits="24:31" width="source_type"/>
    <op name="gat" code="9"/>
  </family>
  <family category="1" opcode="40:41 57:58" syntax="{name}.{source_type}{type} {dst}, {b}, {c}, {d}, {a}">
    <use group="move"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <operand member="a" codec="register" bits="0:7" width="source_type"/>
    <operand member="b" codec="register" bits="8:15" width="type"/>
    <operand member="c" codec="register" bits="16:23" width="type"/>
    <operand member="d" codec="register" bits="24:31" width="type"/>
    <op name="sct" code="10"/>
  </family>
  <family category="1" opcode="57:58" syntax="{name} {dst}">
    <use group="alu"/>
    <fixed bits="46:48 50:52" value="27"/>
    <field member="repeat" bits="40:41"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <op name="movmsk" code="3"/>
  </family>

  <!-- Category 2: arithmetic on one or two sources. Without a repeat, the (r) bits count trailing idle slots. -->

  <group name="arithmetic">
    <use group="alu"/>
    <operand member="dst" codec="register" bits="32:39" width="result" converts="46"/>
  </group>
  <group name="first-source">
    <use group="arithmetic"/>
    <field member="sat" bits="42"/>
    <operand member="a" codec="general" bits="0:15" width="sources" full="52"/>
  </group>
  <group name="two-sources">
    <use group="first-source"/>
    <field member="ei" bits="47"/>
    <operand member="b" codec="general" bits="16:31" width="sources"/>
    <choice>
      <case test="i.repeat == 0"><field member="nop" bits="43 51"/></case>
      <case>
        <field member="repeat" bits="40:41"/>
        <field member="a.advance" bits="43"/>
        <field member="b.advance" bits="51"/>
      </case>
    </choice>
  </group>

  <family category="2" opcode="53:58" syntax="{name} {dst}, {a}">
    <use group="first-source"/>
    <choice>
      <case test="i.repeat == 0"><field member="nop" bits="43 51"/></case>
      <case>
        <field member="repeat" bits="40:41"/>
        <field member="a.advance" bits="43"/>
      </case>
    </choice>
    <op name="sign.f" code="4" traits="float"/>
    <op name="absneg.f" code="6" traits="float"/>
    <op name="floor.f" code="9" traits="float"/>
    <op name="ceil.f" code="10" traits="float"/>
    <op name="rndne.f" code="11" traits="float"/>
    <op name="rndaz.f" code="12" traits="float"/>
    <op name="trunc.f" code="13" traits="float"/>
    <op name="absneg.s" code="26" traits="signed converting"/>
    <op name="not.b" code="30" traits="bitwise converting"/>
    <op name="bfrev.b" code="51" traits="bitwise"/>
    <op name="clz.s" code="52" traits="signed"/>
    <op name="clz.b" code="53" traits="bitwise"/>
    <op name="cbits.b" code="61" traits="bitwise converting"/>
  </family>
  <family category="2" opcode="53:58" syntax="{name} {ei}{dst}, {a}, {b}">
    <use group="two-sources"/>
    <op name="add.f" code="0" traits="float converting"/>
    <op name="min.f" code="1" traits="float"/>
    <op name="max.f" code="2" traits="float"/>
    <op name="mul.f" code="3" traits="float converting"/>
    <op name="add.u" code="16" traits="converting"/>
    <op name="add.s" code="17" traits="signed converting"/>
    <op name="sub.u" code="18" traits="converting"/>
    <op name="sub.s" code="19" traits="signed converting"/>
    <op name="min.u" code="22" traits="converting"/>
    <op name="min.s" code="23" traits="signed converting"/>
    <op name="max.u" code="24" traits="converting"/>
    <op name="max.s" code="25" traits="signed converting"/>
    <op name="and.b" code="28" traits="bitwise converting"/>
    <op name="or.b" code="29" traits="bitwise converting"/>
    <op name="xor.b" code="31" traits="bitwise converting"/>
    <op name="mul.u24" code="48" traits="converting"/>
    <op name="mul.s24" code="49" traits="signed converting"/>
    <op name="mull.u" code="50" traits="converting"/>
    <op name="shl.b" code="54" traits="bitwise converting"/>
    <op name="shr.b" code="55" traits="bitwise converting"/>
    <op name="ashr.b" code="56" traits="bitwise signed converting"/>
  </family>
  <family category="2" opcode="53:58" syntax="{name}.{condition} {ei}{dst}, {a}, {b}" traits="compare converting">
    <use group="two-sources"/>
    <field member="condition" bits="48:50"/>
    <op name="cmps.f" code="5" traits="float"/>
    <op name="cmps.u" code="20"/>
    <op name="cmps.s" code="21" traits="signed"/>
  </family>
  <family category="2" opcode="50" syntax="{name} {ei}{dst}, {a}, {b}" traits="varying">
    <fixed bits="53:58" value="57"/>
    <use group="two-sources"/>
    <op name="bary.f" code="0" traits="float converting"/>
    <op name="flat.b" code="1"/>
  </family>

  <!-- Category 3: arithmetic on three sources, of which the second is always a register. -->

  <group name="three-sources">
    <use group="arithmetic"/>
    <operand member="b" codec="register" bits="47:54" width="sources"/>
    <field member="a.negate" bits="14"/>
    <field member="b.negate" bits="30"/>
    <field member="c.negate" bits="31"/>
    <field member="c.advance" bits="29"/>
    <choice>
      <case test="i.repeat == 0"><field member="nop" bits="43 15"/></case>
      <case>
        <field member="repeat" bits="40:41"/>
        <field member="a.advance" bits="43"/>
        <field member="b.advance" bits="15"/>
      </case>
    </choice>
  </group>
  <group name="three-with-constants">
    <operand member="a" codec="register_or_const" bits="0:12" width="sources"/>
    <operand member="c" codec="register_or_const" bits="16:28" width="sources"/>
    <use group="three-sources"/>
    <field member="sat" bits="42"/>
  </group>

  <family category="3" opcode="55:58" syntax="{name} {dst}, {a}, {b}, {c}">
    <use group="three-with-constants"/>
    <op name="mad.u16" code="0" traits="half late"/>
    <op name="mad.s16" code="2" traits="half late signed"/>
    <op name="madsh.m16" code="3" traits="late"/>
    <op name="mad.u24" code="4" traits="late"/>
    <op name="mad.s24" code="5" traits="late signed"/>
    <op name="mad.f16" code="6" traits="half late float converting"/>
    <op name="mad.f32" code="7" traits="late float converting"/>
    <op name="sel.b16" code="8" traits="half select"/>
    <op name="sel.b32" code="9" traits="select"/>
    <op name="sel.f16" code="12" traits="half float select"/>
    <op name="sel.f32" code="13" traits="float select"/>
  </family>
  <family category="3" opcode="55:58" syntax="{name} {dst}, {a}, {b}, {c}" traits="signed sum" needs="has_sad">
    <use group="three-with-constants"/>
    <op name="sad.s16" code="14" traits="half"/>
    <op name="sad.s32" code="15"/>
  </family>
  <family category="3" opcode="46" syntax="{name}{signed_a}{high} {dst}, {a}, {b}, {c}" traits="dot"
          needs="has_dot_products">
    <fixed bits="13" value="1"/>
    <fixed bits="55:58" value="13"/>
    <use group="alu"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <operand member="a" codec="register_or_const" bits="0:12"/>
    <operand member="b" codec="register" bits="47:54"/>
    <operand member="c" codec="register_or_const" bits="16:28"/>
    <field member="signed_a" bits="14"/>
    <field member="high" bits="30"/>
    <field member="sat" bits="42"/>
    <field member="nop" bits="43 15"/>
    <op name="dp2acc" code="0"/>
    <op name="dp4acc" code="1"/>
  </family>
  <family category="3" opcode="55:58" syntax="{name} {dst}, {a}, {b}, {c}" traits="short_immediates converting">
    <fixed bits="13" value="1"/>
    <operand member="a" codec="register_or_immediate" bits="0:12" width="sources" full="42"/>
    <operand member="c" codec="register_or_immediate" bits="16:28" width="sources"/>
    <use group="three-sources"/>
    <op name="shrm" code="8"/>
    <op name="shlm" code="9"/>
    <op name="shrg" code="10"/>
    <op name="shlg" code="11"/>
    <op name="andg" code="12"/>
  </family>

  <!-- Category 4: special functions. -->

  <family category="4" opcode="53:58" syntax="{name} {dst}, {a}" traits="float ss">
    <use group="first-source"/>
    <field member="repeat" bits="40:41"/>
    <field member="a.advance" bits="43"/>
    <op name="rcp" code="0"/>
    <op name="rsq" code="1"/>
    <op name="log2" code="2"/>
    <op name="exp2" code="3"/>
    <op name="sin" code="4"/>
    <op name="cos" code="5"/>
    <op name="sqrt" code="6"/>
    <op name="hrsq" code="9" traits="half"/>
    <op name="hlog2" code="10" traits="half"/>
    <op name="hexp2" code="11" traits="half"/>
  </family>

  <!-- Category 5: the texture unit, which also exchanges values within a quad. -->

  <group name="texture-result">
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <field member="mask" bits="40:43"/>
    <field member="type" bits="44:46"/>
    <text name="result" is="({type})({mask}){dst}"/>
  </group>
  <group name="coordinates"><operand member="a" codec="register" bits="1:8" width="sources" full="0"/></group>
  <group name="extras"><operand member="b" codec="register" bits="9:16" width="sources"/></group>
  <group name="offset-if-any">
    <choice>
      <case test="!i.texel_offset"><text name="more" is=""/></case>
      <case><use group="extras"/><text name="more" is=", {b}"/></case>
    </choice>
  </group>
  <group name="descriptor-pair">
    <fixed bits="51" value="1"/>
    <operand member="c" codec="register" bits="21:28" width="half"/>
    <text name="descriptor" is=", {c}"/>
  </group>
  <group name="descriptor-set">
    <fixed bits="51" value="1"/>
    <field member="base" bits="47 19:20"/>
  </group>
  <group name="bindless-pair">
    <use group="descriptor-set"/>
    <operand member="c" codec="register" bits="21:28"/>
    <text name="descriptor" is=", {c}{a1}"/>
  </group>
  <group name="texture">
    <use group="texture-result"/>
    <field member="three_d" bits="48"/>
    <field member="array" bits="49"/>
    <field member="shadow" bits="50"/>
    <field member="texel_offset" bits="52"/>
    <field member="project" bits="53"/>
    <text name="head" is="{name}{three_d}{array}{texel_offset}{project}{shadow}{how}"/>
    <use group="texture-descriptors"/>
  </group>
  <group name="texture-descriptors">
    <choice>
      <case set="access=Access::Direct">
        <field member="sampler" bits="21:24"/>
        <field member="texture" bits="25:31"/>
        <text name="how" is=""/>
        <text name="descriptor" is=", s#{sampler}, t#{texture}"/>
      </case>
      <case set="access=Access::Uniform">
        <use group="descriptor-pair"/>
        <text name="how" is=".s2en.uniform"/>
      </case>
      <case set="access=Access::PerLane">
        <use group="descriptor-pair"/>
        <fixed bits="29:31" value="4"/>
        <text name="how" is=".s2en.nonuniform"/>
      </case>
      <case set="access=Access::Bindless uses_a1=true a1_has_sampler=true" needs="generation >= 7">
        <use group="descriptor-set"/>
        <fixed bits="29:31" value="7"/>
        <field member="texture" bits="21:28"/>
        <text name="how" is=".base{base}"/>
        <text name="descriptor" is=", t#{texture}, a1.x"/>
      </case>
      <case set="access=Access::Bindless uses_a1=true" needs="generation == 6">
        <use group="descriptor-set"/>
        <fixed bits="29:31" value="7"/>
        <field member="sampler" bits="21:28"/>
        <text name="how" is=".base{base}"/>
        <text name="descriptor" is=", s#{sampler}, a1.x"/>
      </case>
      <case set="access=Access::Bindless">
        <use group="descriptor-set"/>
        <fixed bits="29:31" value="6"/>
        <field member="sampler" bits="21:24"/>
        <field member="texture" bits="25:28"/>
        <text name="how" is=".base{base}"/>
        <text name="descriptor" is=", s#{sampler}, t#{texture}"/>
      </case>
      <case set="access=Access::BindlessUniform">
        <use group="bindless-pair"/>
        <choice>
          <case set="uses_a1=true"><fixed bits="29:31" value="1"/><text name="a1" is=", a1.x"/></case>
          <case><fixed bits="29:31" value="5"/><text name="a1" is=""/></case>
        </choice>
        <text name="how" is=".s2en.uniform.base{base}"/>
      </case>
      <case set="access=Access::BindlessPerLane">
        <use group="bindless-pair"/>
        <choice>
          <case set="uses_a1=true"><fixed bits="29:31" value="3"/><text name="a1" is=", a1.x"/></case>
          <case><fixed bits="29:31" value="2"/><text name="a1" is=""/></case>
        </choice>
        <text name="how" is=".s2en.nonuniform.base{base}"/>
      </case>
    </choice>
  </group>

  <family category="5" opcode="54:58" syntax="{head} {result}, {a}{more}{descriptor}" traits="sy">
    <use group="texture"/>
    <use group="coordinates"/>
    <use group="offset-if-any"/>
    <op name="isamm" code="2"/>
    <op name="sam" code="3" traits="quad"/>
    <op name="samgq" code="6" traits="gradients"/>
    <op name="getlod" code="7" traits="quad"/>
    <op name="getsize" code="10" traits="query"/>
    <op name="gather4r" code="16" traits="gather" variant="0"/>
    <op name="gather4g" code="17" traits="gather" variant="1"/>
    <op name="gather4b" code="18" traits="gather" variant="2"/>
    <op name="gather4a" code="19" traits="gather" variant="3"/>
    <op name="samgp0" code="20" traits="gradients one_lane" variant="0"/>
    <op name="samgp1" code="21" traits="gradients one_lane" variant="1"/>
    <op name="samgp2" code="22" traits="gradients one_lane" variant="2"/>
    <op name="samgp3" code="23" traits="gradients one_lane" variant="3"/>
  </family>
  <family category="5" opcode="54:58" syntax="{head}.1d {result}, {a}{more}{descriptor}" traits="sy">
    <use group="texture"/>
    <use group="coordinates"/>
    <use group="offset-if-any"/>
    <op name="isam" code="0"/>
  </family>
  <!-- Neighbouring elements of a buffer, untyped, which are as wide as the result. -->
  <family category="5" opcode="54:58" syntax="{name}{how} {result}, {a}{offset}{descriptor}" traits="sy"
          needs="has_buffer_offsets">
    <fixed bits="18 50" value="3"/>
    <use group="texture-result"/>
    <use group="texture-descriptors"/>
    <use group="coordinates"/>
    <choice>
      <case test="i.offset == 0"/>
      <case><fixed bits="53" value="1"/><field member="offset" bits="9:16"/></case>
    </choice>
    <op name="isam.v" code="0"/>
  </family>
  <family category="5" opcode="54:58" syntax="{head} {result}, {a}, {b}{descriptor}" traits="sy">
    <use group="texture"/>
    <use group="coordinates"/>
    <use group="extras"/>
    <op name="isaml" code="1"/>
    <op name="samb" code="4" traits="quad"/>
    <op name="saml" code="5"/>
  </family>
  <family category="5" opcode="54:58" syntax="{head} {result}{descriptor}" traits="sy">
    <use group="texture"/>
    <op name="getbuf" code="11" traits="query"/>
    <op name="getinfo" code="13" traits="query"/>
  </family>
  <!-- The position of a sample of the render target. -->
  <family category="5" opcode="54:58" syntax="{name} {result}, {a}" traits="sy">
    <use group="texture-result"/>
    <use group="coordinates"/>
    <op name="rgetpos" code="26"/>
  </family>
  <family category="5" opcode="54:58" syntax="{name} {result}, {a}" traits="sy quad exchange">
    <use group="texture-result"/>
    <use group="coordinates"/>
    <op name="dsx" code="14"/>
    <op name="dsy" code="15"/>
  </family>
  <!-- A fine derivative is a pair of these, the second with .p. -->
  <family category="5" opcode="54:58" syntax="{name}{project} ({mask}){dst}, {a}" traits="sy quad exchange paired">
    <choice>
      <case test="!i.dst.half">
        <fixed bits="44:46" value="1"/>
        <operand member="dst" codec="register" bits="32:39"/>
      </case>
      <case><operand member="dst" codec="register" bits="32:39" width="half"/></case>
    </choice>
    <use group="coordinates"/>
    <field member="mask" bits="40:43"/>
    <field member="project" bits="53"/>
    <op name="dsxpp.1" code="24"/>
    <op name="dsypp.1" code="25"/>
  </family>
  <family category="5" opcode="19:20" syntax="{name} {result}, {a}" traits="sy quad exchange shuffle"
          needs="has_lane_exchange">
    <fixed bits="53:58" value="63"/>
    <use group="texture-result"/>
    <use group="coordinates"/>
    <op name="quad_shuffle.horiz" code="1"/>
    <op name="quad_shuffle.vert" code="2"/>
    <op name="quad_shuffle.diag" code="3"/>
  </family>
  <family category="5" opcode="19:20" syntax="{name} {result}, {a}, {b}" traits="sy quad exchange shuffle"
          needs="has_lane_exchange">
    <fixed bits="53:58" value="63"/>
    <use group="texture-result"/>
    <use group="coordinates"/>
    <use group="extras"/>
    <op name="quad_shuffle.brcst" code="0"/>
  </family>
  <!-- The upper half of each cluster gets the value of the last active lane in its lower half. -->
  <family category="5" opcode="53:58" syntax="{name}.w{log_cluster} {result}, {a}" traits="sy exchange shuffle"
          needs="has_lane_exchange">
    <use group="texture-result"/>
    <use group="coordinates"/>
    <field member="log_cluster" bits="19:20" from="1"/>
    <op name="brcst.active" code="62"/>
  </family>

  <!-- Category 6: memory. Source a is the address and source b the data. -->

  <group name="sized">
    <fixed bits="23" value="1"/>
    <field member="size" bits="24:26"/>
    <field member="type" bits="49:51"/>
  </group>
  <group name="store-data">
    <use group="sized"/>
    <operand member="b" codec="register" bits="1:8" width="type"/>
  </group>

  <family category="6" opcode="54:58" syntax="{name}.{type} {dst}, {space}[{a}{offset}], {size}">
    <use group="sized"/>
    <fixed bits="0" value="1"/>
    <field member="offset" bits="1:13" signed="yes"/>
    <operand member="a" codec="register" bits="14:21"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <op name="ldg" code="0" space="g" traits="sy"/>
    <op name="ldl" code="1" space="l" traits="ss"/>
    <op name="ldp" code="2" space="p" traits="sy"/>
    <op name="ldlw" code="10" space="l" traits="ss"/>
  </family>
  <family category="6" opcode="54:58" syntax="{name}.{type} {space}[{a}{offset}], {b}, {size}" traits="store">
    <use group="store-data"/>
    <fixed bits="40" value="1"/>
    <field member="offset" bits="32:39 9:13" signed="yes"/>
    <operand member="a" codec="register" bits="41:48"/>
    <op name="stg" code="3" space="g"/>
    <op name="stl" code="4" space="l"/>
    <op name="stp" code="5" space="p"/>
    <op name="stlw" code="11" space="l"/>
  </family>
  <!-- These two add source d and an offset: at first in words, d shifted further by `shift`, and later in bytes. -->
  <group name="byte-index"><text name="index" is="{d}{offset}"/></group>
  <group name="word-index">
    <field member="slot" bits="9:10"/>
    <field member="shift" bits="12:13" from="2"/>
    <choice>
      <case set="shift=2 slot=0"><text name="index" is="({d})&lt;&lt;2"/></case>
      <case set="shift=2"><text name="index" is="({d}+{slot})&lt;&lt;2"/></case>
      <case set="slot=0"><text name="index" is="{d}&lt;&lt;{shift}&lt;&lt;2"/></case>
      <case><text name="index" is="{d}&lt;&lt;{shift}+{slot}&lt;&lt;2"/></case>
    </choice>
  </group>
  <family category="6" opcode="54:58" syntax="{name}.{type} {dst}, g[{a}+{index}], {size}" traits="sy">
    <use group="sized"/>
    <choice>
      <case set="shift=0" needs="generation >= 7"><use group="byte-index"/><field member="offset" bits="41:48"/></case>
      <case needs="generation == 6"><use group="word-index"/></case>
    </choice>
    <fixed bits="0 22" value="3"/>
    <operand member="a" codec="register" bits="14:21"/>
    <operand member="d" codec="register" bits="1:8"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <op name="ldg.a" code="0" space="g"/>
  </family>
  <family category="6" opcode="54:58" syntax="{name}.{type} g[{a}+{index}], {b}, {size}" traits="store">
    <use group="store-data"/>
    <choice>
      <case set="shift=0" needs="generation >= 7"><use group="byte-index"/><field member="offset" bits="14:21"/></case>
      <case needs="generation == 6"><use group="word-index"/></case>
    </choice>
    <fixed bits="40 52" value="3"/>
    <operand member="a" codec="register" bits="41:48"/>
    <operand member="d" codec="register" bits="32:39"/>
    <op name="stg.a" code="3" space="g"/>
  </family>
  <!-- Reads varyings, from word `slot` on, without interpolating them. -->
  <family category="6" opcode="54:58" syntax="{name}.{type} {dst}, l[{slot}], {size}" traits="ss">
    <use group="sized"/>
    <fixed bits="22" value="1"/>
    <field member="slot" bits="1:8"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <op name="ldlv" code="31"/>
  </family>
  <!-- Source a of another lane, whose distance or mask is in source b. -->
  <family category="6" opcode="54:58" syntax="{name}.{shuffle}.{type} {dst}, {a}, {b}" traits="ss">
    <fixed bits="53" value="1"/>
    <field member="shuffle" bits="45:47"/>
    <field member="type" bits="49:51"/>
    <operand member="a" codec="register" bits="1:8" width="type"/>
    <operand member="b" codec="register_or_byte" bits="24:31 23"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <choice><case test="is_named(i.shuffle)"/></choice>
    <op name="shfl" code="27"/>
  </family>
  <family category="6" opcode="14:19" syntax="{name}.{type} {dst}" needs="has_lane_exchange">
    <fixed bits="22:23 53" value="7"/>
    <field member="type" bits="49:51"/>
    <field member="size" bits="12:13" from="1"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <choice><case set="size=1"/></choice>
    <op name="getfiberid" code="38"/>
  </family>

  <group name="constant-place">
    <field member="slot" bits="32:39"/>
    <choice>
      <case set="access=Access::Direct"><text name="place" is="{slot}"/></case>
      <case set="access=Access::Uniform slot=0"><fixed bits="40" value="1"/><text name="place" is="a1.x"/></case>
      <case set="access=Access::Uniform">
        <fixed bits="40" value="1"/>
        <text name="place" is="a1.x+{slot}"/>
      </case>
    </choice>
  </group>
  <family category="6" opcode="54:58" syntax="{name}.{type} c[{place}], {b}, {size}" traits="store">
    <use group="store-data"/>
    <use group="constant-place"/>
    <op name="stc" code="28"/>
  </family>
  <!-- Copies vec4s of global memory to the constant file. -->
  <family category="6" opcode="54:58" syntax="{name}.{type} c[{place}], g[{a}{offset}], {rows}" traits="sy"
          needs="generation >= 7">
    <fixed bits="0 52" value="3"/>
    <use group="constant-place"/>
    <field member="type" bits="49:51"/>
    <field member="offset" bits="1:13" signed="yes"/>
    <field member="rows" bits="23:26"/>
    <operand member="a" codec="register" bits="14:21"/>
    <op name="ldg.k" code="0" space="g"/>
  </family>
  <!-- Copies words of the push constants, which lie in registers of the GPU, from word a on. -->
  <family category="6" opcode="54:58" syntax="{name}.{type} c[{slot}], {a}, {rows}" needs="generation >= 7">
    <fixed bits="22:23" value="3"/>
    <field member="type" bits="49:51"/>
    <field member="slot" bits="32:39 9:13"/>
    <field member="rows" bits="24:31"/>
    <operand member="a" codec="byte" bits="1:8"/>
    <op name="stsc" code="29"/>
  </family>

  <group name="plain-type"><field member="type" bits="49:51"/></group>
  <!-- The number of u8 stands for 64 bits here. -->
  <group name="atomic-type">
    <choice>
      <case set="type=Type::U64" needs="has_wide_atomics"><fixed bits="49:51" value="6"/></case>
      <case test="i.type &lt; Type::U8"><use group="plain-type"/></case>
    </choice>
  </group>
  <group name="shape">
    <field member="dimensions" bits="9:10" from="1"/>
    <field member="typed" bits="11"/>
    <field member="size" bits="12:13" from="1"/>
    <text name="shape" is="{typed}.{dimensions}d.{type}.{size}"/>
  </group>
  <group name="pointer-atomic">
    <use group="shape"/>
    <fixed bits="0" value="1"/>
    <operand member="a" codec="register" bits="14:21"/>
    <operand member="b" codec="register" bits="24:31"/>
    <operand member="dst" codec="register" bits="32:39"/>
  </group>
  <spelling member="atomic" words="add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor"/>

  <family category="6" opcode="52 58" syntax="atomic.{atomic}.{shape}.l {dst}, l[{a}], {b}" traits="ss atomic">
    <use group="plain-type"/>
    <use group="pointer-atomic"/>
    <field member="atomic" bits="54:57"/>
    <choice><case test="i.atomic &lt;= Atomic::Xor"/></choice>
    <op name="atomic.l" code="2" space="l"/>
  </family>
  <family category="6" opcode="52 58" syntax="{name}.{atomic}.{shape}.g {dst}, {a}, {b}" traits="sy atomic">
    <use group="atomic-type"/>
    <use group="pointer-atomic"/>
    <field member="atomic" bits="54:57"/>
    <choice><case test="i.atomic &lt;= Atomic::Xor"/></choice>
    <op name="atomic.g" code="3" space="g"/>
  </family>

  <!-- Source c names a descriptor: a number, or a register that holds one. -->
  <group name="descriptor-number"><operand member="c" codec="byte" bits="41:48"/></group>
  <group name="descriptor-register"><operand member="c" codec="register" bits="41:48"/></group>
  <group name="bindless">
    <fixed bits="8" value="1"/>
    <field member="base" bits="1:3"/>
  </group>
  <group name="resource">
    <choice>
      <case set="access=Access::Direct"><use group="descriptor-number"/><text name="how" is="imm"/></case>
      <case set="access=Access::Uniform">
        <use group="descriptor-register"/><fixed bits="6:7" value="1"/><text name="how" is="uniform"/>
      </case>
      <case set="access=Access::PerLane">
        <use group="descriptor-register"/><fixed bits="6:7" value="2"/><text name="how" is="nonuniform"/>
      </case>
      <case set="access=Access::Bindless">
        <use group="descriptor-number"/><use group="bindless"/><text name="how" is="imm.base{base}"/>
      </case>
      <case set="access=Access::BindlessUniform">
        <use group="descriptor-register"/><use group="bindless"/><fixed bits="6:7" value="1"/>
        <text name="how" is="uniform.base{base}"/>
      </case>
      <case set="access=Access::BindlessPerLane">
        <use group="descriptor-register"/><use group="bindless"/><fixed bits="6:7" value="2"/>
        <text name="how" is="nonuniform.base{base}"/>
      </case>
    </choice>
  </group>
  <group name="image">
    <use group="shape"/>
    <use group="resource"/>
    <fixed bits="20:22" value="6"/>
    <fixed bits="53" value="1"/>
  </group>
  <group name="image-coordinates"><operand member="a" codec="register" bits="24:31"/></group>
  <group name="image-element">
    <use group="plain-type"/>
    <use group="image-coordinates"/>
    <choice>
      <case test="i.offset == 0"/>
      <case needs="has_buffer_offsets"><fixed bits="23" value="1"/><field member="offset" bits="54:58 4:5"/></case>
    </choice>
  </group>

  <family category="6" opcode="14:19" syntax="{name}{scalar}.offset{slot}.{size}.{how} {dst}, {a}, {c}" traits="sy">
    <choice>
      <case test="!i.dst.is_shared()"><text name="scalar" is=""/></case>
      <case test="i.dst.is_shared()" needs="has_scalar_alu">
        <fixed bits="11" value="1"/><text name="scalar" is=".u"/>
      </case>
    </choice>
    <use group="resource"/>
    <fixed bits="22 49:50 53" value="15"/>
    <field member="slot" bits="9:10"/>
    <field member="size" bits="12:13" from="1"/>
    <operand member="a" codec="register_or_byte" bits="24:31 23"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <op name="ldc" code="30"/>
  </family>
  <!-- Copies vec4s of a uniform buffer, from row a on, to the constant file. -->
  <family category="6" opcode="14:19" syntax="ldc.{rows}.k.{how} c[a1.x], {a}, {c}" traits="sy">
    <use group="resource"/>
    <fixed bits="22 49:50 52:53" value="31"/>
    <field member="rows" bits="32:39" from="1"/>
    <operand member="a" codec="register_or_byte" bits="24:31 23"/>
    <op name="ldc.k" code="30"/>
  </family>
  <family category="6" opcode="14:19" syntax="{name}.{shape}.{how} {dst}, {c}" traits="ss">
    <use group="plain-type"/>
    <use group="image"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <op name="resinfo.b" code="15"/>
  </family>
  <family category="6" opcode="14:19" syntax="{name}.{shape}.{how} {dst}, {a}{offset}, {c}" traits="sy">
    <use group="image"/>
    <use group="image-element"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <op name="ldib.b" code="6"/>
  </family>
  <family category="6" opcode="14:19" syntax="{name}.{shape}.{how} {b}, {a}{offset}, {c}" traits="store">
    <use group="image"/>
    <use group="image-element"/>
    <operand member="b" codec="register" bits="32:39" width="type"/>
    <op name="stib.b" code="29"/>
  </family>
  <family category="6" opcode="18:19 52" syntax="{name}.{atomic}.{shape}.{how} {dst}, {a}, {c}" traits="sy atomic">
    <use group="atomic-type"/>
    <use group="image"/>
    <use group="image-coordinates"/>
    <field member="atomic" bits="14:17"/>
    <operand member="dst" codec="register" bits="32:39"/>
    <choice>
      <case test="i.atomic &lt; Atomic::Increment || (i.atomic > Atomic::Decrement &amp;&amp; i.atomic &lt;= Atomic::Xor)"/>
    </choice>
    <op name="atomic.b" code="5"/>
  </family>

  <!-- Category 7: barriers and aliases. -->

  <family category="7" opcode="55:58" syntax="{name}{global}{local}{reads}{writes}" traits="barrier">
    <fixed bits="49" value="1"/>
    <field member="ss" bits="44"/>
    <field member="writes" bits="51"/>
    <field member="reads" bits="52"/>
    <field member="local" bits="53"/>
    <field member="global" bits="54"/>
    <op name="bar" code="0"/>
    <op name="fence" code="1"/>
  </family>
  <!-- ccinv lets a workgroup see what others have written. Every compute shader ends in lock and unlock. -->
  <family category="7" opcode="51:58" syntax="{name}" needs="generation >= 7">
    <fixed bits="49" value="1"/>
    <field member="ss" bits="44"/>
    <op name="ccinv" code="90" traits="barrier"/>
    <op name="lock" code="120"/>
    <op name="unlock" code="121"/>
  </family>

  <!-- An alias lets source a stand for a source of the next lookup, or for a component of a colour output. -->
  <group name="alias">
    <fixed bits="54:58" value="17"/>
    <field member="ss" bits="44"/>
    <field member="type" bits="50 48"/>
    <operand member="a" codec="move_source" bits="0:31 51:52" width="type"/>
    <choice>
      <case set="type=Type::U32"><text name="kind" is="b32"/></case>
      <case set="type=Type::U16"><text name="kind" is="b16"/></case>
      <case test="is_float(i.type)"><text name="kind" is="{type}"/></case>
    </choice>
  </group>
  <spelling member="component" words="x|y|z|w"/>

  <family category="7" opcode="47" syntax="{name}.{kind}.{more_aliases} {dst}, {a}" traits="alias"
          needs="generation >= 7">
    <use group="alias"/>
    <field member="more_aliases" bits="40:43"/>
    <operand member="dst" codec="register" bits="32:39" width="type"/>
    <op name="alias.tex" code="0"/>
  </family>
  <family category="7" opcode="47" syntax="{name}.{kind}.0 rt{base}.{component}, {a}" traits="alias"
          needs="has_target_aliases">
    <use group="alias"/>
    <field member="component" bits="32:33"/>
    <field member="base" bits="34:36"/>
    <op name="alias.rt" code="1"/>
  </family>
</instruction-set>

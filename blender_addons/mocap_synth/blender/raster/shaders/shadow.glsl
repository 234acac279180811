// A surface projected onto the floor along the sun direction. Opacity decreases with vertex height.
// vertex
void main()
{
  float height = max(position.z, 0.0);
  opacity = 1.0 / (1.0 + 0.3 * height);
  vec2 floor_position = position.xy - sun_direction.xy / sun_direction.z * height;
  gl_Position = world_to_clip * vec4(floor_position, 0.0, 1.0);
  // The depth test then selects the maximum opacity.
  gl_Position.z = (0.5 - opacity) * gl_Position.w;
}
// fragment
void main()
{
  output_colour = vec4(opacity);
}
